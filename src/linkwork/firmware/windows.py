"""What child processes need on Windows, where Python has no word for it."""

import contextlib
import ctypes
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from ctypes import wintypes

import psutil

assert sys.platform == "win32"
import msvcrt  # noqa: E402

_KERNEL, _SHELL = (ctypes.WinDLL(name, use_last_error=True) for name in ("kernel32", "shell32"))
_KERNEL.CreateJobObjectW.restype = _KERNEL.OpenProcess.restype = wintypes.HANDLE
_SHELL.CommandLineToArgvW.restype = ctypes.POINTER(wintypes.LPWSTR)

_CREATE_SUSPENDED, _PIPE_NOWAIT, _PROCESS_SET_QUOTA_AND_TERMINATE = 0x4, 0x1, 0x101
_EXTENDED_LIMIT_INFORMATION, _KILL_ON_JOB_CLOSE = 9, 0x2000
# A child is out of Ctrl-C's reach, and waits for `in_job`, so that it can start nothing outside the job.
CREATION_FLAGS = subprocess.CREATE_NEW_PROCESS_GROUP | _CREATE_SUSPENDED


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are set."""

    _fields_ = (("times", ctypes.c_int64 * 2), ("flags", wintypes.DWORD), ("rest", ctypes.c_int64 * 15))


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


@contextlib.contextmanager
def _closing(number: int | None) -> Iterator[wintypes.HANDLE]:
    handle = wintypes.HANDLE(_checked(number))
    try:
        yield handle
    finally:
        _KERNEL.CloseHandle(handle)


@contextlib.contextmanager
def in_job(pid: int) -> Iterator[None]:
    """Let a suspended process run in a job object. Windows ends all in it when the block ends, or this process does."""
    with _closing(_KERNEL.CreateJobObjectW(None, None)) as job:
        limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
        size = ctypes.sizeof(limits)
        _checked(_KERNEL.SetInformationJobObject(job, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), size))
        with _closing(_KERNEL.OpenProcess(_PROCESS_SET_QUOTA_AND_TERMINATE, False, pid)) as process:
            _checked(_KERNEL.AssignProcessToJobObject(job, process))
        psutil.Process(pid).resume()
        yield


def never_block(pipe: int) -> None:
    """`os.set_blocking(pipe, False)`, which Windows has only from Python 3.12."""
    handle, mode = wintypes.HANDLE(msvcrt.get_osfhandle(pipe)), wintypes.DWORD(_PIPE_NOWAIT)
    _checked(_KERNEL.SetNamedPipeHandleState(handle, ctypes.byref(mode), None, None))


def split(command: str) -> list[str]:
    """By Windows' rules, in which a backslash is part of a path. The program is the one that a terminal would find."""
    if not command.strip():
        return []
    count = ctypes.c_int()
    words = _SHELL.CommandLineToArgvW(command.strip(), ctypes.byref(count))
    program, *arguments = words[: count.value]
    _KERNEL.LocalFree(words)
    # Before Python 3.12, `which` adds no extension to a name with a folder, such as .venv\Scripts\python.
    extensions = os.environ.get("PATHEXT", ".exe").split(os.pathsep)
    found = filter(None, (shutil.which(program + extension) for extension in extensions))
    return [os.path.normpath(next(found, program)), *arguments]
