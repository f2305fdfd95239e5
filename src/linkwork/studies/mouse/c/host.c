/* mouse.h on simulated time. The plant's compiled kernel is linked in, and layout.h says where its numbers are.
 *
 * The file "board" is mapped into memory, so that its log outlives a crash. It holds the status, the kernel's
 * workspace and buffers, and the log. "parameters" has lines of a value and a name.
 */
#define _GNU_SOURCE
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "layout.h"
#include "mouse.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* In nanoseconds: a block of code, how stale a reading in main may be, and the longest that an interrupt may take. */
enum { BLOCK = 250, STALE = 50000, LONGEST_INTERRUPT = 1000000000 };

void mouse_plant(double *workspace, double **buffers);
int __real_main(int argc, char **argv);

static double *board, *plant, *buffers[COUNT(BUFFERS)];
static void (*handler)(void);
static int64_t now, plant_time, period = 1000000, next_tick = 1000000, next_log, spent_in_interrupt;
static volatile int64_t blocks;
static int in_interrupt;

/* The causes are those of endings.py. */
static void end(const char *cause, const char *detail) {
    fprintf(fopen("ending", "w"), "%s\n%.200s", cause, detail);
    fflush(NULL);
    _exit(0);
}

void mouse_stop(const char *reason) { end("stopped", reason ? reason : "stopped"); }

static void record(void) {
    double *row = board + LOG + (size_t)board[ROWS] * COUNT(LOGGED);
    for (size_t column = 0; column < COUNT(LOGGED); column++) row[column] = plant[LOGGED[column]];
    board[ROWS] += 1;
    next_log += LOG_PERIOD;
}

static void move_plant_to(int64_t time) {
    while (plant_time < time) {
        plant_time = time < next_log ? time : next_log;
        plant[PERIODS] = 0;
        board[TARGET] = plant_time / 1e9;
        mouse_plant(plant, buffers);
        int over = plant[PHASE] != RUNNING || board[TARGET] >= board[UNTIL];
        if (over || plant_time == next_log) record();
        if (over) end(plant[PHASE] == RUNNING ? "time limit" : plant[PHASE] == STOPPED ? "crash" : "broke down", "");
    }
}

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

/* The compiler calls this at each block of the firmware. That lets a busy loop be interrupted, the same way each time. */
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

void mouse_start_timer(uint32_t hertz, void (*interrupt)(void)) {
    if (interrupt && (hertz < 1 || hertz > 100000)) end("fault", "the timer takes 1 to 100,000 Hz");
    handler = interrupt;
    period = interrupt ? 1000000000 / hertz : 1000000;
    next_tick = (now / period + 1) * period;
}

void mouse_delay_us(uint32_t microseconds) {
    pass(1000 * (int64_t)microseconds);
    if (in_interrupt && (spent_in_interrupt += 1000 * (int64_t)microseconds) > LONGEST_INTERRUPT)
        end("hang", "the interrupt does not return");
    fresh();
}

uint32_t mouse_micros(void) {
    pass(BLOCK);
    return (uint32_t)(now / 1000);
}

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
    static struct { char name[101]; double value; } known[MOST_PARAMETERS];
    static int count = -1;
    if (count < 0) {
        FILE *file = fopen("parameters", "r");
        for (count = 0; fscanf(file, "%lf %100[^\n]", &known[count].value, known[count].name) == 2; count++) {}
        fclose(file);
    }
    for (int n = 0; n < count; n++)
        if (!strcmp(known[n].name, name)) {
            board[ASKED + n] = 1;
            return (float)known[n].value;
        }
    return otherwise;
}

/* Before any constructor of the firmware's. It avoids open and signal, which a firmware may use as its own names. */
__attribute__((constructor(101))) static void power_on(void) {
    int file = fileno(fopen("board", "r+"));
    board = mmap(NULL, (size_t)lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    plant = board + PLANT;
    for (size_t n = 0; n < COUNT(BUFFERS); n++) buffers[n] = board + BUFFERS[n];
    setvbuf(stdout, NULL, _IOLBF, 0);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MOST_OUTPUT, MOST_OUTPUT});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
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
