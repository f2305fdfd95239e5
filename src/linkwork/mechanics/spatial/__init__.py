"""Kinematics and dynamics in space."""
