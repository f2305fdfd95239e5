"""Firmware in the loop: C against a generated header, or a binary on an emulated ATmega328P."""

from linkwork.firmware.api import FirmwareRun, header, run
from linkwork.firmware.avr.wiring import PWM, Analog, Button, Encoder, Serial, Wiring

__all__ = ["PWM", "Analog", "Button", "Encoder", "FirmwareRun", "Serial", "Wiring", "header", "run"]
