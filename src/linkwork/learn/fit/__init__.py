"""Estimating parameters from measurements."""
