"""Sketches and binaries on the emulated ATmega328P, held against its data sheet."""

import subprocess
import sys

import numpy as np
import psutil
import pytest
from chips import needs_chip, written

import linkwork as lw
from linkwork import firmware
from linkwork.firmware import PWM, Analog, Button, Encoder, Serial, Wiring
from linkwork.firmware.avr.sketches import toolchain

pytestmark = needs_chip
# The inputs' integrals, and a swing to read.
BENCH = lw.ode({**{f"{u}_sum": u for u in "abcd"}, "x": "v", "v": "-400*x"}, inputs=list("abcd"))


def run(folder, sketch, *wires, until=0.2, **wiring):
    file = written(folder, "f.ino", sketch) if isinstance(sketch, str) else sketch
    return firmware.run(BENCH, file, {"v": 20}, until=until, every=1e-3, wiring=Wiring(wires, **wiring))


def built(folder, source, chip="atmega328p", suffix=".elf"):
    compiler, elf = toolchain().compiler, folder / "f.elf"
    source = written(
        folder, "f.c", "#include <avr/interrupt.h>\n#include <avr/wdt.h>\n#include <util/delay.h>\n" + source
    )
    subprocess.run([compiler, f"-mmcu={chip}", "-Os", "-DF_CPU=16000000", source, "-o", elf], check=True)
    subprocess.run([compiler.with_name("avr-objcopy"), "-O", "ihex", elf, elf.with_suffix(".hex")], check=True)
    return elf.with_suffix(suffix)


def test_pwm_has_the_data_sheets_duty_in_hardware_and_its_mean_in_software(tmp_path):
    sketch = """
    void setup() {
      pinMode(4, OUTPUT); pinMode(7, OUTPUT); digitalWrite(7, HIGH);
      analogWrite(6, 63); analogWrite(9, 51); analogWrite(3, 255); analogWrite(11, 102);
    }
    void loop() { noInterrupts(); for (;;) { PORTD |= 16; _delay_us(30); PORTD &= ~16; _delay_us(70); } }
    """
    wires = PWM(pin=6, drives="a"), PWM(pin="PB1", direction="D7", drives="b", scale=12)
    done = run(tmp_path, sketch, *wires, PWM(pin=3, reverse=11, drives="c"), PWM(pin=4, drives="d"))
    means = [(done[f"{name}_sum"][-1] - done[f"{name}_sum"][100]) / 0.1 for name in "abcd"]
    # Timer 0 is in fast PWM, and the others are phase correct.
    assert means[:3] == pytest.approx([64 / 256, -12 * 51 / 255, 1 - 102 / 255])
    assert means[3] == pytest.approx(0.3, abs=0.002)  # The loop's own instructions take 0.4 us.


def test_no_count_of_an_encoder_is_lost_either_way(tmp_path):
    sketch = """
    static volatile long count;
    void setup() { pinMode(2, INPUT_PULLUP); pinMode(3, INPUT_PULLUP); pinMode(4, OUTPUT);
                   attachInterrupt(0, onA, CHANGE); attachInterrupt(1, onB, CHANGE); }
    void loop() { PORTD ^= 16; }
    void onA() { count += digitalRead(2) != digitalRead(3) ? 1 : -1; }
    void onB() { count += digitalRead(2) == digitalRead(3) ? 1 : -1; }
    """
    done = run(tmp_path, sketch, Encoder(a=2, b=3, reads="x", scale=400), until=0.4, log={"count": "long"})
    # At up to 8,000 counts a second, a lag of two steps of 0.1 ms is under two counts.
    np.testing.assert_allclose(done["firmware.count"], np.floor(400 * np.sin(20 * done.t)), atol=2)


def test_analogue_inputs_follow_their_curves_and_emitters(tmp_path):
    sketch = """
    int curved, dark, lit;
    void setup() { pinMode(12, OUTPUT); }
    void loop() { curved = analogRead(A7); dark = analogRead(A0);
                  digitalWrite(12, HIGH); lit = analogRead(A0); digitalWrite(12, LOW); }
    """
    wires = [Analog(pin="A7", reads="x", curve=[[-0.5, 1], [0, 2], [0.5, 4.5]])]
    wires += [Analog(pin="A0", reads="a", curve=[[-1, 1], [1, 4]], emitter=12, dark=0.5, covered=[[0.1, 0.2]])]
    done = run(tmp_path, sketch, *wires, until=0.3, log=dict.fromkeys(["curved", "dark", "lit"], "int"))
    volts = {name: done[f"firmware.{name}"] * 5 / 1024 for name in ("curved", "dark", "lit")}
    expected = np.interp(np.sin(20 * done.t), [-0.5, 0, 0.5], [1, 2, 4.5])
    np.testing.assert_allclose(volts["curved"][1:], expected[1:], atol=0.07)  # 100 V/s, read up to 0.6 ms ago.
    assert [volts["dark"][150], *volts["lit"][[50, 150, 250]]] == pytest.approx([0.5, 2.5, 4, 2.5], abs=0.01)


def test_buttons_and_serial_lines_come_at_their_times(tmp_path):
    sketch = """
    #include <EEPROM.h>
    void setup() { delay(5); Serial.begin(115200); EEPROM.write(3, 42); Serial.println(EEPROM.read(3)); }
    void loop() {
      if (Serial.available()) Serial.write(Serial.read());
      if (!digitalRead(5)) { Serial.println("down"); while (!digitalRead(5)) {} Serial.println("up"); }
    }
    """
    text = '"};*/\\ é' * 20  # Longer than simavr's queue.
    wires = Serial(at=0.1, line=text), Serial(at=0.001, line="early"), Button(pin=5, presses=[[0.02, 0.05]])
    with pytest.warns(lw.LinkworkWarning, match="a serial line was lost"):
        times, lines = zip(*run(tmp_path, sketch, *wires).lines, strict=True)
    assert lines == ("42", "down", "up", text)
    assert times[1:] == pytest.approx([0.02, 0.05, 0.1 + 181 * 10 / 115200], abs=0.002)


def test_a_hex_file_runs_as_its_elf_does(tmp_path):
    source = "int main(void) { DDRB = 2; _delay_ms(50); PORTB = 2; for (;;) _delay_ms(1); }"
    elf, hexed = (
        run(tmp_path, built(tmp_path, source, suffix=end), PWM(pin=9, drives="a")) for end in (".elf", ".hex")
    )
    assert np.array_equal(elf["a_sum"], hexed["a_sum"])
    assert elf["a_sum"][-1] == pytest.approx(0.15, abs=1e-5)


@pytest.mark.parametrize(
    ("misdeed", "ending", "time"),
    [
        ("for (;;) {}", "hang: an endless empty loop with interrupts off", 0.05),
        ("TIMSK0 = 1; TCCR0B = 1; sei();", "hang: an interrupt has not returned", 1.05),
        ("wdt_enable(WDTO_15MS);", "chip reset: by the watchdog", 0.066),
        ("TIMSK2 = 1; TCCR2B = 1; sei();", "chip reset: a jump to address 0", 0.05),
        ("*(volatile char *)0x5000 = 1;", "fault: an invalid instruction, or memory", 0.05),
        ("UCSR0B = 8; for (;;) UDR0 = 'x';", "flood: it printed more than", 2.55),
    ],
)
def test_bad_firmware_ends_with_its_cause_and_time_and_leaves_no_process(misdeed, ending, time, tmp_path):
    source = "ISR(TIMER0_OVF_vect) { for (;;) GPIOR0++; }\n"
    source += f"int main(void) {{ _delay_ms(50); {misdeed} for (;;) GPIOR0++; }}"
    before = psutil.Process().children(recursive=True)
    with pytest.warns(lw.LinkworkWarning, match=ending):
        done = run(tmp_path, built(tmp_path, source), until=5)
    assert (done.failed, done.t[-1]) == (True, pytest.approx(time, abs=0.002))
    assert set(psutil.Process().children(recursive=True)) <= set(before)


@pytest.mark.parametrize("wait", ["while (!flag) {}", "delay(10);"])
def test_a_wait_for_an_interrupt_while_they_are_off_is_a_hang(wait, tmp_path):
    sketch = f"volatile bool flag; void setup() {{ delay(50); noInterrupts(); {wait} }} void loop() {{}}"
    with pytest.warns(lw.LinkworkWarning, match="hang: interrupts have been off for 1 s"):
        done = run(tmp_path, sketch, until=1.5)
    assert (done.failed, done.t[-1]) == (True, pytest.approx(1.05, abs=0.003))


@pytest.mark.parametrize("work", ["digitalRead(2);", "analogRead(A0);", "PORTB ^= 1; delayMicroseconds(5000);"])
def test_firmware_that_polls_with_interrupts_off_does_not_hang(work, tmp_path):
    done = run(tmp_path, f"void setup() {{ noInterrupts(); }} void loop() {{ {work} }}", until=1.2)
    assert done.message == "Reached t = 1.2."


@pytest.mark.parametrize(
    ("setup", "words"),
    [("delay(30); for (;;) {}", r"from t = 0\.03.* main is in an endless"), ("TIMSK1 = 1;", "timer 1 interrupts in a")],
)
def test_what_may_be_wrong_is_warned_of(setup, words, tmp_path):
    with pytest.warns(lw.LinkworkWarning, match=words):
        run(tmp_path, f"ISR(TIMER1_OVF_vect) {{}} void setup() {{ {setup} }} void loop() {{}}")


@pytest.mark.parametrize(
    ("chip", "suffix", "words"),
    [
        ("atmega32u4", ".elf", "it is for the atmega32u4"),
        ("atmega2560", ".hex", "it has 57 interrupt vectors"),
        ("atmega168", ".hex", "its RAM ends at 0x4FF"),
        ("attiny85", ".hex", "its RAM ends at 0x25F"),
    ],
)
def test_a_binary_for_another_chip_is_refused(chip, suffix, words, tmp_path):
    with pytest.raises(lw.InputError, match=f"f{suffix}: this is not for the ATmega328P: {words}"):
        run(tmp_path, built(tmp_path, "int main(void) {}", chip, suffix))


def test_a_file_that_is_no_such_binary_is_refused(tmp_path):
    (tmp_path / "pc.elf").symlink_to(sys.executable)
    (tmp_path / "cut.elf").write_bytes(built(tmp_path, "int main(void) {}").read_bytes()[:300])
    written(tmp_path, "text.hex", "hello\n")
    written(tmp_path, "empty.hex", "")
    files = {"pc.elf": "not for the ATmega", "cut.elf": "not a sound ELF", "text.hex": "not a sound Intel HEX"}
    for name, words in (files | {"empty.hex": "does not begin with a jump", "absent.hex": "is no file"}).items():
        with pytest.raises(lw.InputError, match=words):
            run(tmp_path, tmp_path / name)


def test_a_variable_must_be_there_and_of_its_size(tmp_path):
    file = built(tmp_path, "volatile int speed = -3; int main(void) { for (;;) GPIOR0 = speed; }")
    with pytest.warns(lw.LinkworkWarning, match='no global variable "sped". Did you mean "speed"'):
        assert run(tmp_path, file, log={"sped": "int", "speed": "int"})["firmware.speed"][-1] == -3
    with pytest.raises(lw.InputError, match=r"wiring\.log\.speed is float, of 4 bytes, but .* has 2"):
        run(tmp_path, file, log={"speed": "float"})


def test_a_sketch_is_its_whole_folder_and_errors_have_its_own_lines(tmp_path):
    (folder := tmp_path / "f").mkdir()
    written(folder, "tab.ino", '// }\nconst char *brace() { return "{"; }\n')
    sketch = "void setup() { Serial.begin(115200); Serial.println(brace()); }\nvoid loop() {}\n"
    assert run(folder, sketch).lines[0][1] == "{"
    with pytest.raises(lw.InputError, match=r"f\.ino:3:\d+: error: .nothing"):
        run(folder, sketch + "int bad() { return nothing; }")


@pytest.mark.parametrize(
    ("variable", "package"), [("SIMAVR", "libsimavr-dev"), ("AVR_CC", "gcc-avr"), ("ARDUINO_CORE", "arduino-core-avr")]
)
def test_a_missing_tool_is_named(variable, package, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, str(tmp_path / "absent"))
    with pytest.raises(lw.InputError, match=f"sudo apt install {package}"):
        run(tmp_path, "void setup() {} void loop() {}")
