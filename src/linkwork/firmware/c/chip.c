/* An ATmega328P on simavr, wired to the plant. The files "flash" and "eeprom" have its memories.
 *
 * The two take turns: the chip runs for a STEP, and the plant follows with the mean of what the pins did meanwhile.
 */
#define _GNU_SOURCE
#include <avr_eeprom.h>
#include <avr_extint.h>

#include "activity.h"
#include "wires.h"

enum { STEP = 100000 }; /* In nanoseconds. */
enum { JUMP_TO_ITSELF = 0xCFFF, ADDRESSES = 0x10000 };

static avr_cycle_count_t step_cycles, last_in_main;

static void end_at_address(const char *cause, const char *what) {
    char detail[200];
    snprintf(detail, sizeof detail, "%s, at address 0x%04x", what, (unsigned)avr->pc);
    end(cause, detail);
}

static void on_message(avr_t *chip, const int level, const char *format, va_list arguments) {
    if (chip && level == LOG_ERROR) end_at_address("fault", "an invalid instruction, or memory that the chip lacks");
}

static void sleep_in_no_time(avr_t *chip, avr_cycle_count_t cycles) {}

/* A sleeping chip skips to simavr's next timer, so there must be one at the end of each step. */
static avr_cycle_count_t end_of_step(avr_t *chip, avr_cycle_count_t when, void *unused) { return when + step_cycles; }

static uint32_t load(const char *name, uint8_t *memory, size_t size) {
    return (uint32_t)fread(memory, 1, size, fopen(name, "rb"));
}

static void power_on(void) {
    static uint8_t eeprom[1024];
    avr_global_logger_set(on_message);
    avr_init(avr = avr_make_mcu_by_name("atmega328p"));
    avr->frequency = HERTZ;
    avr->vcc = avr->avcc = avr->aref = (uint32_t)(1000 * SUPPLY + 0.5);
    avr->sleep = sleep_in_no_time;
    /* simavr reads and writes wherever a stray pointer leads. */
    avr->data = memcpy(calloc(ADDRESSES, 1), avr->data, avr->ramend + 1u);
    avr->flash = calloc(2 * ADDRESSES + 4, 1);
    load("flash", avr->flash, avr->flashend + 1);
    avr_ioctl(avr, AVR_IOCTL_EEPROM_SET, &(avr_eeprom_desc_t){eeprom, 0, load("eeprom", eeprom, sizeof eeprom)});
    /* Otherwise a pin that is low at the start goes on interrupting after the firmware has asked for edges. */
    for (int n = 0; n < 2; n++) avr_extint_set_strict_lvl_trig(avr, n, 0);
    step_cycles = (avr_cycle_count_t)((double)HERTZ * STEP / 1e9 + 0.5);
    avr_cycle_timer_register(avr, step_cycles, end_of_step, NULL);
}

static int next_instruction(void) { return avr->flash[avr->pc] | avr->flash[avr->pc + 1] << 8; }

/* STS, ST or STD. A variable of several bytes is written by a row of these, and is not to be read halfway. */
static bool is_storing(void) {
    int code = next_instruction();
    return (code & 0xD200) == 0x8200 || ((code & 0xFE00) == 0x9200 && (code & 0xF) != 0xF);
}

static void run_instruction(void) {
    avr->run(avr);
    if (!avr->interrupts.running_ptr) last_in_main = avr->cycle;
    if (avr->state == cpu_Done) end("finished", "");
    if (avr->state == cpu_Crashed) end_at_address("fault", "the chip crashed");
    if (avr->pc) return;
    if (bit_of(MCUSR, WDRF)) end("chip reset", "by the watchdog");
    end("chip reset", "a jump to address 0, as by an interrupt with no handler");
}

/* As in delay(), or a wait for a flag, after cli(). Firmware that polls in the place of its interrupts is not idle. */
static bool is_starved(void) {
    static avr_cycle_count_t since;
    if (avr->sreg[S_I] || !avr_has_pending_interrupts(avr) || was_active(avr)) since = avr->cycle;
    return avr->cycle - since > HERTZ;
}

static void check_for_hang(void) {
    static bool noted;
    char text[200];
    if (avr->cycle - last_in_main > HERTZ) end_at_address("hang", "an interrupt has not returned for 1 s");
    if (is_starved()) end_at_address("hang", "interrupts have been off for 1 s, with one waiting and no pin in use");
    if (next_instruction() != JUMP_TO_ITSELF || avr->interrupts.running_ptr) return;
    if (!avr->sreg[S_I]) end_at_address("hang", "an endless empty loop with interrupts off, as after main returns");
    if (noted) return;
    noted = true;
    snprintf(text, sizeof text, "from t = %g s, main is in an endless empty loop at address 0x%04x. "
             "Only interrupts run.", plant[CLOCK], (unsigned)avr->pc);
    note("warning", text);
}

/* Not at once, since firmware passes through such modes while it sets a timer up. */
static void check_timers(void) {
    static int steps[COUNT(TIMERS)];
    char text[200];
    for (int n = 0; n < (int)COUNT(TIMERS); n++) {
        if (!is_mistimed(&TIMERS[n]) || ++steps[n] != 100) continue;
        snprintf(text, sizeof text, "timer %d interrupts in a PWM mode whose period simavr gets wrong, so the run's "
                 "timing is wrong. Use CTC mode, or fast PWM with a top other than OCR%dA.", n, n);
        note("warning", text);
    }
}

int main(void) {
    open_board();
    power_on();
    connect_wires();
    watch_activity(avr);
    record();
    for (avr_cycle_count_t due = step_cycles;; due += step_cycles) {
        while (avr->cycle < due) run_instruction();
        for (int n = 0; n < 8 && is_storing(); n++) run_instruction();
        read_variables();
        apply_mean_duties();
        move_plant_to((int64_t)((double)due * 1e9 / HERTZ + 0.5));
        check_for_hang();
        check_timers();
        send_edges((int64_t)step_cycles);
        set_levels();
        send_lines();
    }
}
