"""Why a function cannot be traced, and at which of the user's lines."""

import os
import sys
import sysconfig
from types import FrameType

from linkwork.errors import PACKAGE

_LIBRARIES = (PACKAGE, "<frozen", *(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib")))


class Untraceable(BaseException):
    """Not an Exception, so that a function's own `except Exception` cannot hide it."""

    def __init__(self, reason: str, cure: str, line: str | None = None) -> None:
        self.reason = reason
        self.cure = cure
        self.line = line or users_line(sys._getframe())

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.reason, self.cure, self.line)


class Unremarkable(Untraceable):
    """The function is called, but there is nothing in that to warn of."""


class TooLarge(Unremarkable):
    pass


def is_library(filename: str) -> bool:
    return filename.startswith(_LIBRARIES)


def users_line(frame: FrameType | None) -> str | None:
    """The innermost line of the stack that is the user's, inside the function that is being traced."""
    while frame and not (frame.f_code.co_name == "_record" and frame.f_code.co_filename.startswith(PACKAGE)):
        if not is_library(frame.f_code.co_filename):
            return f"{frame.f_code.co_filename}, line {frame.f_lineno}"
        frame = frame.f_back
    return None
