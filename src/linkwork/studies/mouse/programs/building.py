"""Whether this machine can build firmware, for the lab's view of the mouse."""

from linkwork.firmware.compiling import can_be_built

__all__ = ["can_be_built"]
