/* The whole hardware interface of linkwork's micromouse. Implement it once more for your own board, and the same
 * firmware runs on both.
 *
 * Your firmware has an ordinary main(). It may start the timer and return, which leaves the interrupt running; or go on
 * beside the interrupt, with delays and busy loops. Time is simulated: a block of main's code takes 0.25 us, and the
 * interrupt takes none. What you print is kept.
 */
#ifndef MOUSE_H
#define MOUSE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { MOUSE_LEFT, MOUSE_RIGHT };

/* Call `interrupt` this many times a second, up to 100,000. NULL stops it. */
void mouse_start_timer(uint32_t hertz, void (*interrupt)(void));
void mouse_delay_us(uint32_t microseconds);
uint32_t mouse_micros(void);

/* The PWM duty of each motor, from -1 to 1. Positive is forward. */
void mouse_set_motors(float left, float right);
/* Counts since the start, rising forward. A turn of the motor is the parameter "encoder.counts". */
int32_t mouse_encoder(int side);
/* In rad/s, counter-clockwise, with a bias and noise. */
float mouse_gyro(void);
/* In metres along the sensor's beam, with noise. By default 0 to 3 are left, front left, front right and right. */
float mouse_distance(int sensor);
/* The same as a 12-bit reading of reflected light, which falls with the square of the distance from 4095 at 2 cm. */
uint16_t mouse_light(int sensor);
/* In volts, which sag under load. */
float mouse_battery(void);

/* The value that --set or the scenario gives this name, or else `otherwise`. The body's dimensions are there by their
 * own names, and so is what the rules tell a mouse: "maze.width", "maze.height", and the corners of the goal,
 * "goal.west", "goal.south", "goal.east" and "goal.north", all in cells. */
float mouse_parameter(const char *name, float otherwise);

/* The log's column "firmware.NAME" has this value until the next call. There may be 32 names. */
void mouse_log_variable(const char *name, float value);

/* End the run, and say why. */
void mouse_stop(const char *reason);

#ifdef __cplusplus
}
#endif
#endif
