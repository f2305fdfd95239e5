"""Compiling for a processor, caching the object code, and loading it."""
