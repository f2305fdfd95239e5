/* Simulated time for firmware that is compiled for this processor: a timer interrupt, delays and busy loops.
 * A host includes this once, and gives its functions the names that its firmware knows.
 */
#include <sys/time.h>

#include "board.h"

/* In nanoseconds: a block of code, how stale a reading in main may be, and the longest that an interrupt may take. */
enum { BLOCK = 250, STALE = 50000, LONGEST_INTERRUPT = 1000000000 };

int __real_main(int argc, char **argv);

static void (*handler)(void);
static int64_t now, period = 1000000, next_tick = 1000000, spent_in_interrupt;
static volatile int64_t blocks;
static int in_interrupt;

static void pass(int64_t duration) {
    now += duration;
    while (!in_interrupt && next_tick <= now) {
        move_plant_to(next_tick);
        next_tick += period;
        in_interrupt = 1;
        spent_in_interrupt = 0;
        int64_t resume = now;
        now = plant_time;
        if (handler) handler();
        now = now > resume ? now : resume;
        in_interrupt = 0;
    }
}

static double *fresh(void) {
    if (now - plant_time >= STALE) move_plant_to(now);
    return plant;
}

/* The compiler calls this at each block of the firmware. So a busy loop is interrupted, the same way each time. */
void __sanitizer_cov_trace_pc(void) {
    blocks = blocks + 1;
    if (!in_interrupt) pass(BLOCK);
    else if ((spent_in_interrupt += BLOCK) > LONGEST_INTERRUPT) end("hang", "the interrupt does not return");
}

static void idle(void) {
    while (handler) pass(next_tick - now);
}

/* An empty loop has no block to count. Main is in one if it uses the processor and gets nowhere. */
static void watch(int signal) {
    static int64_t before = -1;
    (void)signal;
    if (blocks && blocks + plant_time == before) {
        if (in_interrupt) end("hang", "the interrupt does not return");
        idle();
        end("hang", "main is in an endless empty loop, with no timer running");
    }
    before = blocks + plant_time;
}

static void start_timer(uint32_t hertz, void (*interrupt)(void)) {
    if (interrupt && (hertz < 1 || hertz > 100000)) end("fault", "the timer takes 1 to 100,000 Hz");
    handler = interrupt;
    period = interrupt ? 1000000000 / hertz : 1000000;
    next_tick = (now / period + 1) * period;
}

static void delay_us(uint32_t microseconds) {
    pass(1000 * (int64_t)microseconds);
    if (in_interrupt && (spent_in_interrupt += 1000 * (int64_t)microseconds) > LONGEST_INTERRUPT)
        end("hang", "the interrupt does not return");
    fresh();
}

static uint32_t micros(void) {
    pass(BLOCK);
    return (uint32_t)(now / 1000);
}

static void log_variable(const char *name, double value) {
    static char names[MOST_VARIABLES][101];
    size_t n = 0;
    if (!name) end("fault", "a logged variable has no name");
    while (n < variables && strcmp(names[n], name)) n++;
    if (n == variables) {
        if (!*name || strlen(name) > 100 || strchr(name, '\n'))
            end("fault", "a logged variable's name must be one line of up to 100 bytes");
        add_variable(name);
        strcpy(names[n], name);
    }
    board[LATEST + n] = value;
}

/* Before any constructor of the firmware's. */
__attribute__((constructor(101))) static void power_on(void) {
    open_board();
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = watch, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0, 100000}, {0, 100000}}, NULL);
    record();
}

int __wrap_main(int argc, char **argv) {
    __real_main(argc, argv);
    idle();
    end("main returned", "");
    return 0;
}
