"""Plots and animations of results."""
