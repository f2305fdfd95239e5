/* What every host of firmware has: the plant, its log, and a way to end. Include it once, after _GNU_SOURCE.
 *
 * The plant's compiled kernel is linked in. Its numbers and the log are in the file "board", which is mapped into
 * memory so that they outlive a crash. layout.h, which board.py writes, says where each is.
 */
#include <math.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "layout.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

void linkwork_plant(double *workspace, double **buffers);

static double *board, *plant, *buffers[COUNT(BUFFERS)];
static int64_t plant_time, next_log, last_time; /* In nanoseconds from the start. */
static size_t variables;
static FILE *notes;

/* The causes are those of endings.py. */
static void end(const char *cause, const char *detail) {
    fprintf(fopen("ending", "w"), "%s\n%.200s", cause, detail);
    fflush(NULL);
    _exit(0);
}

/* The kinds are those of program.py. The text is one line. */
static void note(const char *kind, const char *text) {
    fprintf(notes, "%s %s\n", kind, text);
    fflush(notes);
}

/* Where to keep the latest value of one more of the firmware's variables. */
static double *add_variable(const char *name) {
    if (variables == MOST_VARIABLES) end("fault", "it logs too many variables");
    note("variable", name);
    board[FIRST_ROWS + variables] = board[ROWS];
    return board + LATEST + variables++;
}

static void record(void) {
    size_t row = (size_t)board[ROWS], room = (size_t)board[ROOM];
    double *cells = board + LOG + row * COUNT(LOGGED), *columns = board + LOG + room * COUNT(LOGGED);
    for (size_t n = 0; n < COUNT(LOGGED); n++) cells[n] = plant[LOGGED[n]];
    for (size_t n = 0; n < variables; n++) columns[n * room + row] = board[LATEST + n];
    board[ROWS] += 1;
    next_log += LOG_PERIOD;
}

/* Watching the file grow catches printf, std::cout and write alike, which no wrapper of one of them would. */
static void stamp_output(void) {
    static off_t before;
    off_t size = lseek(STDOUT_FILENO, 0, SEEK_CUR);
    if (size <= before) return;
    double *stamp = board + STAMPS + 2 * (size_t)board[STAMPED]++;
    stamp[0] = (double)(before = size);
    stamp[1] = plant[CLOCK];
}

static void move_plant_to(int64_t time) {
    stamp_output();
    while (plant_time < time) {
        plant_time = time < next_log ? time : next_log;
        if (plant_time > last_time) plant_time = last_time;
        plant[PERIODS] = 0;
        board[TARGET] = plant_time / 1e9;
        linkwork_plant(plant, buffers);
        int over = plant[PHASE] != RUNNING || plant_time == last_time;
        if (over || plant_time == next_log) record();
        if (over) end(plant[PHASE] == RUNNING ? "time limit" : "event", "");
    }
}

/* It avoids open and signal, which firmware may use as its own names. */
static void open_board(void) {
    int file = fileno(fopen("board", "r+"));
    board = mmap(NULL, (size_t)lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    plant = board + PLANT;
    for (size_t n = 0; n < COUNT(BUFFERS); n++) buffers[n] = board + BUFFERS[n];
    last_time = (int64_t)ceil(board[SPAN] * 1e9 - 0.5);
    notes = fopen("notes", "w");
    setvbuf(stdout, NULL, _IOLBF, 0);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MOST_OUTPUT, MOST_OUTPUT});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}
