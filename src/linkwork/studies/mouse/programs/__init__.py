"""The programs that drive the mouse, as child processes: C firmware, and clients of the simulator mms."""
