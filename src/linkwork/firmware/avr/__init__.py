"""Firmware for the ATmega328P, on the emulator simavr."""
