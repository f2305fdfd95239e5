"""Scenario files: a System and what to do with it, as TOML."""
