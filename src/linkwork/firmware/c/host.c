/* plant.h on simulated time. signals.h, which native.py writes, has the function of each signal. */
#define _GNU_SOURCE
#include "clock.h"
#include "plant.h"

void firmware_start_timer(uint32_t hertz, void (*interrupt)(void)) { start_timer(hertz, interrupt); }
void firmware_delay_us(uint32_t microseconds) { delay_us(microseconds); }
uint32_t firmware_micros(void) { return micros(); }
void firmware_log_variable(const char *name, double value) { log_variable(name, value); }
void firmware_stop(const char *reason) { end("stopped", reason ? reason : "stopped"); }

static inline void set(int row, double value, const char *complaint) {
    if (!isfinite(value)) end("fault", complaint);
    fresh()[row] = value;
}

#include "signals.h"
