"""The command line: parse the arguments, call the library, present the result."""

from linkwork.cli.entry import main

__all__ = ["main"]
