/* mouse.h on simulated time. rows.h says where the body's signals are.
 * The file "parameters" has lines of a value and a name.
 */
#define _GNU_SOURCE
#include "clock.h"
#include "mouse.h"
#include "rows.h"

void mouse_start_timer(uint32_t hertz, void (*interrupt)(void)) { start_timer(hertz, interrupt); }
void mouse_delay_us(uint32_t microseconds) { delay_us(microseconds); }
uint32_t mouse_micros(void) { return micros(); }
void mouse_log_variable(const char *name, float value) { log_variable(name, value); }
void mouse_stop(const char *reason) { end("stopped", reason ? reason : "stopped"); }

void mouse_set_motors(float left, float right) {
    if (isnan(left) || isnan(right)) end("fault", "a motor's duty is not a number");
    fresh();
    plant[LEFT_DUTY] = left;
    plant[RIGHT_DUTY] = right;
}

int32_t mouse_encoder(int side) { return (int32_t)(int64_t)fresh()[side == MOUSE_LEFT ? LEFT_ENCODER : RIGHT_ENCODER]; }
float mouse_gyro(void) { return (float)fresh()[GYRO]; }
float mouse_battery(void) { return (float)fresh()[BATTERY]; }

float mouse_distance(int sensor) {
    if ((size_t)sensor >= COUNT(SENSORS)) end("fault", "there is no sensor of that number");
    return (float)fresh()[SENSORS[sensor]];
}

uint16_t mouse_light(int sensor) { return (uint16_t)(4095 * pow(0.02 / fmax(mouse_distance(sensor), 0.02), 2)); }

float mouse_parameter(const char *name, float otherwise) {
    static struct { char name[101]; double value; int asked; } known[MOST_PARAMETERS];
    static int count = -1;
    if (count < 0) {
        FILE *file = fopen("parameters", "r");
        for (count = 0; fscanf(file, "%lf %100[^\n]", &known[count].value, known[count].name) == 2; count++) {}
        fclose(file);
    }
    for (int n = 0; n < count; n++)
        if (!strcmp(known[n].name, name)) {
            if (!known[n].asked) note("asked", name);
            known[n].asked = 1;
            return (float)known[n].value;
        }
    return otherwise;
}
