"""Mechanisms from a Lagrangian or a Hamiltonian, in the user's own coordinates."""
