"""Inverse dynamics: the torques behind a measured motion."""
