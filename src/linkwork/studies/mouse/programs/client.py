"""Run an mms client as a child process, within limits."""

import contextlib
import os
import subprocess
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

from linkwork.errors import InputError
from linkwork.firmware.endings import Cause, Ending
from linkwork.firmware.processes import cause_of, child, never_block, split
from linkwork.studies.mouse.maze import Maze
from linkwork.studies.mouse.programs.mms import Simulator

# Moves and turns in all. Bytes: on each of its streams, and in one line.
MOST_MOVES, MOST_COMMANDS, MOST_LOG, _LONGEST_LINE = 200_000, 200_000_000, 10_000_000, 100_000
# The seconds for which it may make no move.
PATIENCE = 10.0
# Seconds: between looks at the client, and of waiting for a stream that some stray process still holds open.
_GLANCE, _LINGER = 0.02, 5.0
_FLOOD = Ending(Cause.FLOOD, "it wrote too much")


@dataclass(frozen=True)
class Session:
    simulator: Simulator
    ending: Ending
    output: str


def run_client(command: str, maze: Maze, budget: int, cancelled: threading.Event) -> Session:
    conversation = _Conversation(Simulator(maze), budget)
    # A Python client that forgets to flush would otherwise wait for ever, and on Windows would not write UTF-8.
    environment = {"PYTHONIOENCODING": "utf-8", **os.environ, "PYTHONUNBUFFERED": "1"}
    try:
        with conversation.pipes() as pipes, child(split(command) or [""], env=environment, **pipes) as process:
            ending = conversation.watch(process, cancelled)
    except (OSError, ValueError) as error:
        raise InputError(f'--mms: cannot run "{command}": {getattr(error, "strerror", error)}.') from None
    output = conversation.log[:MOST_LOG].decode(errors="replace").replace("\r\n", "\n")
    return Session(conversation.simulator, conversation.ending or ending, output)


class _Conversation:
    """A thread serves each stream that the client writes, since Windows cannot wait on several pipes at once."""

    def __init__(self, simulator: Simulator, budget: int) -> None:
        self.simulator, self.log = simulator, bytearray()
        self.ending: Ending | None = None
        self._budget, self._received, self._last = budget, 0, ""

    @contextlib.contextmanager
    def pipes(self) -> Iterator[dict[str, int]]:
        """The client's ends of its streams. After the block, all that it wrote has been read."""
        (stdin, replies), (commands, stdout), (messages, stderr) = os.pipe(), os.pipe(), os.pipe()
        never_block(replies)
        threads = [
            threading.Thread(target=self._answer, args=(commands, replies), daemon=True),
            threading.Thread(target=self._listen, args=(messages,), daemon=True),
        ]
        for thread in threads:
            thread.start()
        try:
            yield {"stdin": stdin, "stdout": stdout, "stderr": stderr}
        finally:
            for end in (stdin, stdout, stderr):
                os.close(end)
            for thread in threads:
                thread.join(_LINGER)

    def watch(self, process: subprocess.Popen[bytes], cancelled: threading.Event) -> Ending:
        """Wait until the client has ended or has to be, and say why."""
        moves, received, since = 0, 0, time.monotonic()
        while not self.ending:
            if cancelled.wait(_GLANCE):
                self._end(Ending(Cause.CANCELLED))
            elif self._received == received and process.poll() is not None:
                return (
                    Ending(Cause.FAULT, cause_of(process.returncode)) if process.returncode else Ending(Cause.FINISHED)
                )
            elif self.simulator.moves != moves:
                moves, since = self.simulator.moves, time.monotonic()
            elif time.monotonic() > since + PATIENCE:
                hang = f'no move in {PATIENCE:g} s; its last command was "{self._last.strip():.80}"'
                self._end(Ending(Cause.IDLE) if self.simulator.solved else Ending(Cause.HANG, hang))
            received = self._received
        return self.ending

    def _end(self, why: Ending) -> None:
        self.ending = self.ending or why

    def _listen(self, messages: int) -> None:
        with open(messages, "rb", buffering=0) as stream:
            while chunk := stream.read(65536):
                if len(self.log) <= MOST_LOG:
                    self.log += chunk
                if len(self.log) > MOST_LOG:
                    self._end(_FLOOD)

    def _answer(self, commands: int, replies: int) -> None:
        with open(commands, "rb") as lines, open(replies, "wb", buffering=0) as back:
            # Reading goes on after the ending: a closed pipe would make the client complain into its log.
            while line := lines.readline(_LONGEST_LINE + 1):
                self._received += len(line)
                if self._received > MOST_COMMANDS or len(line) > _LONGEST_LINE:
                    self._end(_FLOOD)
                if not self.ending and line.endswith(b"\n") and (reply := self._obey(line)) is not None:
                    with contextlib.suppress(OSError):  # A client that does not read its replies loses them.
                        back.write(reply.encode() + b"\n")

    def _obey(self, line: bytes) -> str | None:
        """The reply, if there is one and the client may go on."""
        simulator, self._last = self.simulator, line.decode(errors="replace")
        before, solved = simulator.moves, simulator.solved
        reply = simulator.answer(self._last)
        self._budget -= solved * (simulator.moves - before)
        if simulator.solved and self._budget <= 0:
            self._end(Ending(Cause.BUDGET_SPENT))
        elif simulator.moves >= MOST_MOVES:
            self._end(Ending(Cause.MOVE_LIMIT, f"{MOST_MOVES:,} moves and turns"))
        return None if self.ending else reply
