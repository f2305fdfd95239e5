"""Run an mms client as a child process, within limits."""

from __future__ import annotations

import contextlib
import os
import selectors
import shlex
import subprocess
import threading
import time
from dataclasses import dataclass

from linkwork.errors import InputError
from linkwork.studies.mouse.maze import Maze
from linkwork.studies.mouse.mms import Simulator
from linkwork.studies.mouse.processes import cause_of, child

# Moves and turns: after the goal was first reached, and in all. Bytes: on each of its streams, and in one line.
BUDGET, MOST_MOVES, MOST_COMMANDS, MOST_LOG, _LONGEST_LINE = 5000, 200_000, 200_000_000, 10_000_000, 100_000
# The seconds for which it may make no move.
PATIENCE = 10.0


@dataclass(frozen=True)
class Session:
    simulator: Simulator
    ending: str
    output: str


def run_client(command: str, maze: Maze, budget: int, cancelled: threading.Event) -> Session:
    simulator, log = Simulator(maze), bytearray()
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    try:
        # A Python client that forgets to flush would otherwise wait for ever.
        with child(
            shlex.split(command) or [""], bufsize=0, env=os.environ | {"PYTHONUNBUFFERED": "1"}, **pipes
        ) as process:
            ending = _converse(process, simulator, budget, log, cancelled)
    except (OSError, ValueError) as error:
        raise InputError(f'--mms: cannot run "{command}": {getattr(error, "strerror", error)}.') from None
    return Session(simulator, ending, log[:MOST_LOG].decode(errors="replace"))


def _converse(
    process: subprocess.Popen[bytes], simulator: Simulator, budget: int, log: bytearray, cancelled: threading.Event
) -> str:
    assert process.stdin and process.stdout and process.stderr
    os.set_blocking(process.stdin.fileno(), False)
    pending, received, moves, since, last = b"", 0, 0, time.monotonic(), ""
    with selectors.DefaultSelector() as selector:
        for stream in (process.stdout, process.stderr):
            selector.register(stream, selectors.EVENT_READ)
        while not cancelled.is_set():
            if not (ready := selector.select(0.05)) and process.poll() is not None:
                return "finished" if process.returncode == 0 else f"fault: {cause_of(process.returncode)}"
            for key, _ in ready:
                if not (chunk := os.read(key.fd, 65536)):
                    selector.unregister(key.fileobj)
                elif key.fileobj is process.stderr:
                    log += chunk
                else:
                    *lines, pending = (pending + chunk).split(b"\n")
                    received += len(chunk)
                    for line in lines:
                        before, solved = simulator.moves, simulator.solved
                        if (reply := simulator.answer(last := line.decode(errors="replace"))) is not None:
                            _reply(process, reply)
                        budget -= solved * (simulator.moves - before)
                        if simulator.solved and budget <= 0:
                            return "budget spent"
                        if simulator.moves >= MOST_MOVES:
                            return f"move limit: {MOST_MOVES:,} moves and turns"
            if len(log) > MOST_LOG or received > MOST_COMMANDS or len(pending) > _LONGEST_LINE:
                return "flood: it wrote too much"
            if simulator.moves != moves:
                moves, since = simulator.moves, time.monotonic()
            elif time.monotonic() > since + PATIENCE:
                hang = f'hang: no move in {PATIENCE:g} s; its last command was "{last.strip():.80}"'
                return "idle" if simulator.solved else hang
    return "cancelled"


def _reply(process: subprocess.Popen[bytes], reply: str) -> None:
    """A client that does not read its replies loses them."""
    with contextlib.suppress(BrokenPipeError):
        process.stdin.write(reply.encode() + b"\n")  # type: ignore[union-attr]
