/* Whether the firmware still deals with the world: it reads a pin, the converter or a port, or changes an output. */
#include <stdbool.h>
#include <stddef.h>

#include <sim_avr.h>

/* PINB, PINC, PIND, SPSR, ADCL, ADCH, TWCR and UCSR0A, with simavr's own ways to read them. */
static struct watched_input { int address; avr_io_read_t read; void *argument; } WATCHED_INPUTS[] = {
    {0x23}, {0x26}, {0x29}, {0x4D}, {0x78}, {0x79}, {0xBC}, {0xC0}};
/* DDRx, PORTx, and the low bytes of OCRnx. */
static const int WATCHED_OUTPUTS[] = {0x24, 0x25, 0x27, 0x28, 0x2A, 0x2B, 0x47, 0x48, 0x88, 0x8A, 0xB3, 0xB4};

static bool active;

static uint8_t read_watched(avr_t *chip, avr_io_addr_t address, void *given) {
    struct watched_input *input = given;
    active = true;
    return input->read ? input->read(chip, address, input->argument) : chip->data[address];
}

static void watch_activity(avr_t *chip) {
    for (size_t n = 0; n < sizeof WATCHED_INPUTS / sizeof *WATCHED_INPUTS; n++) {
        struct watched_input *input = &WATCHED_INPUTS[n];
        int io = AVR_DATA_TO_IO(input->address);
        input->read = chip->io[io].r.c;
        input->argument = chip->io[io].r.param;
        chip->io[io].r.c = read_watched;
        chip->io[io].r.param = input;
    }
}

/* Since the last call. */
static bool was_active(avr_t *chip) {
    static uint8_t before[sizeof WATCHED_OUTPUTS / sizeof *WATCHED_OUTPUTS];
    bool was = active;
    active = false;
    for (size_t n = 0; n < sizeof before; n++) {
        was |= before[n] != chip->data[WATCHED_OUTPUTS[n]];
        before[n] = chip->data[WATCHED_OUTPUTS[n]];
    }
    return was;
}
