"""Solving a System in time, one run or millions."""
