"""Periodic orbits and equilibria by Newton's method, their stability, and their branches."""
