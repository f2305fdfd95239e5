"""Closing a loop: sampling, delays, sensors and actuators."""
