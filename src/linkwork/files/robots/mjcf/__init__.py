"""MJCF, which the mujoco package compiles."""
