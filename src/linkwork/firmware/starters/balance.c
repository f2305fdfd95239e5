/* The balancing robot's firmware, around the controller that linkwork exports:
 *
 *     linkwork export balancing-robot --out lqr
 *     linkwork run balancing-robot --firmware THIS_FILE --firmware lqr/lqr.c
 */
#include <stdio.h>

#include "lqr.h"
#include "plant.h"

#define SPEED 0.25 /* Of the target, in m/s. */

static volatile double goal;

static void tick(void) {
    static lqr_state state;
    static double target;
    double most = SPEED * LQR_PERIOD, gap = goal - target;
    target += gap > most ? most : gap < -most ? -most : gap;

    lqr_inputs in = {.gyro = plant_gyro(), .encoder = plant_encoder(), .lqr_target = target};
    in.accelerometer_x = plant_accelerometer_x();
    in.accelerometer_y = plant_accelerometer_y();
    lqr_commands out;
    lqr_step(&state, &lqr_defaults, &in, &out);
    plant_set_motors_voltage(out.motors_voltage);
    firmware_log_variable("target", target);
}

int main(void) {
    tick();
    firmware_start_timer((uint32_t)(1 / LQR_PERIOD + 0.5), tick);
    firmware_delay_us(2000000);
    goal = 0.5;
    printf("going to %g m\n", goal);
    return 0;
}
