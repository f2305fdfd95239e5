/* The wires between the chip and the plant. wiring.h, which emulator.py writes, lists them. */
#include <avr_adc.h>
#include <avr_ioport.h>
#include <avr_uart.h>

#include "board.h"
#include "pins.h"

/* A `row` is that of a signal in the plant. Times are in nanoseconds from the start. */
struct pwm { int row; double scale; struct pin pin, direction, reverse; double now, sum; };
struct encoder { int row; double scale; struct pin a, b; bool exclusive_or; int64_t count, target, gap; };
struct spells { size_t count; const int64_t *times; size_t passed; }; /* Each has a start and an end. */
struct analog {
    int row;
    struct pin pin, emitter;
    double dark;
    size_t points;
    const double *x, *volts;
    struct spells covered;
};
struct button { struct pin pin; double pressed, released; struct spells presses; };
struct serial { int64_t at; size_t length; const uint8_t *bytes; };
enum kind { UNSIGNED, SIGNED, FLOAT };
struct variable { const char *name; int address, size; enum kind kind; double *latest; };

#include "wiring.h"

#define EACH(type, name, array) for (struct type *name = array; name < array + COUNT(array); name++)

static avr_irq_t *irq_of(uint32_t device, int number) { return avr_io_getirq(avr, device, number); }

/* Declared as external, or else each write to the port would let a pull-up undo it. */
static void drive(struct pin pin, bool high) {
    static avr_ioport_external_t ports[3];
    avr_ioport_external_t *port = &ports[pin.port - 'B'];
    if (port->mask >> pin.bit & 1 && (port->value >> pin.bit & 1) == high) return;
    port->mask |= 1 << pin.bit;
    port->value = (port->value & ~(1 << pin.bit)) | high << pin.bit;
    avr_ioctl(avr, AVR_IOCTL_IOPORT_SET_EXTERNAL(pin.port), port);
    avr_raise_irq(irq_of(AVR_IOCTL_IOPORT_GETIRQ(pin.port), pin.bit), high);
}

/* ---- Motors ---- */

/* It is also called at each write to a port, so that PWM made in software has its true mean. */
static void meter(avr_irq_t *irq, uint32_t value, void *unused) {
    static avr_cycle_count_t before;
    EACH(pwm, wire, PWMS) {
        wire->sum += wire->now * (double)(avr->cycle - before);
        wire->now = (duty(wire->pin) - duty(wire->reverse)) * (1 - 2 * duty(wire->direction));
    }
    before = avr->cycle;
}

static void apply_mean_duties(void) {
    static avr_cycle_count_t before;
    meter(NULL, 0, NULL);
    EACH(pwm, wire, PWMS) {
        plant[wire->row] = wire->scale * wire->sum / (double)(avr->cycle - before);
        wire->sum = 0;
    }
    before = avr->cycle;
}

/* ---- Encoders ---- */

static int64_t count_of(const struct encoder *wire) {
    return (int64_t)fmax(fmin(floor(wire->scale * plant[wire->row]), 1e15), -1e15);
}

static void show_count(const struct encoder *wire) {
    bool a = (wire->count + 1) & 2, b = wire->count & 2;
    drive(wire->b, b);
    drive(wire->a, wire->exclusive_or ? a != b : a);
}

static avr_cycle_count_t next_edge(avr_t *chip, avr_cycle_count_t when, void *given) {
    struct encoder *wire = given;
    wire->count += wire->target > wire->count ? 1 : -1;
    show_count(wire);
    return wire->count == wire->target ? 0 : when + wire->gap;
}

/* The edges of the plant's last step are spread evenly over the next `cycles`. */
static void send_edges(int64_t cycles) {
    EACH(encoder, wire, ENCODERS) {
        avr_cycle_timer_cancel(avr, next_edge, wire);
        wire->target = count_of(wire);
        if (wire->target == wire->count) continue;
        wire->gap = cycles / llabs(wire->target - wire->count);
        if (!wire->gap) end("fault", "an encoder gives more counts than the chip has cycles: lower its scale");
        avr_cycle_timer_register(avr, wire->gap / 2 + 1, next_edge, wire);
    }
}

/* ---- Analogue inputs and buttons ---- */

static bool is_during(struct spells *spells) {
    while (spells->passed < spells->count && spells->times[spells->passed] <= plant_time) spells->passed++;
    return spells->passed % 2;
}

static double on_curve(struct analog *wire) {
    if (is_during(&wire->covered)) return wire->volts[wire->points - 1];
    double x = plant[wire->row];
    size_t n = 1;
    while (n + 1 < wire->points && wire->x[n] < x) n++;
    double share = fmin(fmax((x - wire->x[n - 1]) / (wire->x[n] - wire->x[n - 1]), 0), 1);
    return wire->volts[n - 1] + share * (wire->volts[n] - wire->volts[n - 1]);
}

static double volts_of(struct analog *wire) {
    return wire->dark + (wire->emitter.port ? duty(wire->emitter) : 1) * (on_curve(wire) - wire->dark);
}

static double volts_across(struct button *wire) { return is_during(&wire->presses) ? wire->pressed : wire->released; }

/* The chip samples when a conversion starts, but simavr when the result is read, from the channel chosen by then.
 * So every channel is given the sample. */
static void sample(avr_irq_t *irq, uint32_t value, void *unused) {
    union { uint32_t bits[2]; avr_adc_mux_t mux; } chosen = {{value}};
    double volts = 0;
    EACH(analog, wire, ANALOGS) if (wire->pin.channel == (int)chosen.mux.src) volts = volts_of(wire);
    EACH(button, wire, BUTTONS) if (wire->pin.channel == (int)chosen.mux.src) volts = volts_across(wire);
    uint32_t millivolts = (uint32_t)(1000 * fmin(fmax(volts, 0), SUPPLY) + 0.5);
    for (int n = 0; n < 8; n++) avr_raise_irq(irq - ADC_IRQ_OUT_TRIGGER + ADC_IRQ_ADC0 + n, millivolts);
}

static void set_levels(void) {
    EACH(button, wire, BUTTONS) if (wire->pin.port) drive(wire->pin, volts_across(wire) > SUPPLY / 2);
    EACH(analog, wire, ANALOGS) if (wire->pin.port) drive(wire->pin, volts_of(wire) > SUPPLY / 2);
}

/* ---- The serial port ---- */

static void print(avr_irq_t *irq, uint32_t byte, void *unused) { putchar((int)byte); }

/* simavr queues the bytes, and passes them on at the baud rate. */
static void send_lines(void) {
    static struct serial *line = SERIALS;
    static size_t sent;
    for (; line < SERIALS + COUNT(SERIALS) && line->at <= plant_time; line++, sent = 0) {
        avr_irq_t *uart = irq_of(AVR_IOCTL_UART_GETIRQ('0'), 0);
        if (!bit_of(UCSR0B, RXEN0)) {
            note("warning", "a serial line was lost, since the chip's receiver was off. Send it after Serial.begin.");
            continue;
        }
        for (; sent < line->length; sent++) {
            if (uart[UART_IRQ_OUT_XOFF].value) return;
            avr_raise_irq(uart + UART_IRQ_INPUT, line->bytes[sent]);
        }
    }
}

/* ---- Variables ---- */

static void read_variables(void) {
    EACH(variable, each, VARIABLES) {
        union { uint32_t bits; float real; } value = {0};
        for (int n = 0; n < each->size; n++) value.bits |= (uint32_t)avr->data[each->address + n] << 8 * n;
        double range = ldexp(1, 8 * each->size);
        bool negative = each->kind == SIGNED && value.bits >= range / 2;
        *each->latest = each->kind == FLOAT ? value.real : value.bits - negative * range;
    }
}

static void connect_wires(void) {
    uint32_t no_console_and_no_waiting = 0;
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_console_and_no_waiting);
    avr_irq_register_notify(irq_of(AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), print, NULL);
    avr_irq_register_notify(irq_of(AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_OUT_TRIGGER), sample, NULL);
    for (int port = 'B'; port <= 'D'; port++)
        avr_irq_register_notify(irq_of(AVR_IOCTL_IOPORT_GETIRQ(port), IOPORT_IRQ_REG_PORT), meter, NULL);
    EACH(encoder, wire, ENCODERS) {
        wire->count = count_of(wire);
        show_count(wire);
    }
    EACH(variable, each, VARIABLES) each->latest = add_variable(each->name);
    set_levels();
}
