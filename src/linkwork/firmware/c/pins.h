/* What the ATmega328P puts on its pins, by the data sheet's rules for its registers.
 *
 * simavr has no dual-slope PWM, so its own edges would give wrong duties at Arduino's default settings.
 */
#include <math.h>
#include <stdbool.h>

#include <sim_avr.h>

/* A port is 'B', 'C' or 'D', or 0 if the pin has none. The ADC's channel and the timer are -1 if it has none. */
struct pin { int port, bit, channel, timer, compare; };

enum { OCRA = -1, ICR = -2 }; /* Tops that are in a register. */
struct waveform { int top; bool dual_slope; }; /* A top of 0 is no PWM. */

static const struct waveform NARROW[8] = {[1] = {255, true}, [3] = {255}, [5] = {OCRA, true}, [7] = {OCRA}};
static const struct waveform WIDE[16] = {
    [1] = {255, true}, [2] = {511, true},  [3] = {1023, true}, [5] = {255},         [6] = {511},  [7] = {1023},
    [8] = {ICR, true}, [9] = {OCRA, true}, [10] = {ICR, true}, [11] = {OCRA, true}, [14] = {ICR}, [15] = {OCRA},
};
/* The addresses of TCCRnA, which TCCRnB follows; of OCRnA and OCRnB; and of TIMSKn. */
static const struct timer { int control, compare[2], mask; bool wide; } TIMERS[3] = {
    {0x44, {0x47, 0x48}, 0x6E, false}, {0x80, {0x88, 0x8A}, 0x6F, true}, {0xB0, {0xB3, 0xB4}, 0x70, false}};
enum { DDRB = 0x24, PORTB = 0x25, MCUSR = 0x54, ICR1 = 0x86, UCSR0B = 0xC1, WDRF = 3, RXEN0 = 4 };

static avr_t *avr;

static bool bit_of(int address, int bit) { return avr->data[address] >> bit & 1; }

static int count_at(const struct timer *timer, int address) {
    return avr->data[address] | (timer->wide ? avr->data[address + 1] << 8 : 0);
}

static struct waveform waveform_of(const struct timer *timer) {
    int mode = (avr->data[timer->control] & 3) | (avr->data[timer->control + 1] >> 1 & 12);
    return timer->wide ? WIDE[mode] : NARROW[mode & 7];
}

static bool is_running(const struct timer *timer) { return avr->data[timer->control + 1] & 7; }
static bool is_output(struct pin pin) { return pin.port && bit_of(DDRB + 3 * (pin.port - 'B'), pin.bit); }

/* The share of the time for which the chip drives the pin high. */
static double duty(struct pin pin) {
    enum { DISCONNECTED, TOGGLE, CLEAR, SET };
    if (!is_output(pin)) return 0;
    bool level = bit_of(PORTB + 3 * (pin.port - 'B'), pin.bit);
    if (pin.timer < 0) return level;
    const struct timer *timer = &TIMERS[pin.timer];
    struct waveform wave = waveform_of(timer);
    int action = avr->data[timer->control] >> (6 - 2 * pin.compare) & 3;
    if (action == DISCONNECTED) return level;
    if (!is_running(timer)) return 0;
    if (action == TOGGLE) return !wave.top || (wave.top == OCRA && !pin.compare) ? 0.5 : level;
    if (!wave.top) return action == SET;
    double top = wave.top > 0 ? wave.top : count_at(timer, wave.top == ICR ? ICR1 : timer->compare[0]);
    double match = count_at(timer, timer->compare[pin.compare]);
    double share = fmin(wave.dual_slope ? match / fmax(top, 1) : (match + 1) / (top + 1), 1);
    return action == CLEAR ? share : 1 - share;
}

/* Whether it interrupts in a mode whose period simavr gets wrong. */
static bool is_mistimed(const struct timer *timer) {
    struct waveform wave = waveform_of(timer);
    return is_running(timer) && avr->data[timer->mask] && (wave.dual_slope || wave.top == OCRA);
}
