"""The kinds of controller."""
