"""Minimising a cost."""
