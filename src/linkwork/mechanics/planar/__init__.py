"""Kinematics and dynamics in the plane."""
