"""The System, and the ways to make one."""
