"""A micromouse: its body and maze, the C firmware that drives it, and the protocol of the simulator mms."""
