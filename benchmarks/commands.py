"""Whole commands, against the same commands of an earlier release. They need the repository's history."""

import compileall
import io
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.harness import Row, faster, once

RELEASE = "d070bb4"
ROOT = Path(__file__).parents[1]
COMMANDS = ["run double-pendulum", "compare kanto --trials 10 --no-sweep", "mouse"]


def sources(folder):
    """Ours and the release's, both with their bytecode ready, as an installed package has it."""
    archive = subprocess.run(["git", "archive", RELEASE, "src"], cwd=ROOT, check=True, capture_output=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    for source in (found := (ROOT / "src", folder / "src")):
        compileall.compile_dir(source, quiet=1)
    return found


def against_release():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        both = sources(folder)

        def timed(command, cache):
            """Of ours, and then of the release's."""
            for number, source in enumerate(both):
                out = folder / f"{command.split()[0]}{number}"
                line = [sys.executable, "-m", "linkwork", *command.split(), "--quiet", "--out", out]
                environment = os.environ | {"PYTHONPATH": str(source), "LINKWORK_CACHE": f"{out}-cache{cache}"}
                yield once(lambda: subprocess.run(line, check=True, env=environment))  # noqa: B023

        for command in COMMANDS:
            cold = map(min, zip(*(timed(command, cache) for cache in range(2)), strict=True))
            ours, theirs = cold
            yield faster(f"`linkwork {command}`, empty cache", ours, RELEASE, theirs, 2.5)
            ours, theirs = map(min, zip(*(timed(command, 0) for _ in range(3)), strict=True))
            yield faster("the same, warm", ours, RELEASE, theirs, 3)
        films = [folder / f"run{number}" / "animation.gif" for number in range(2)]
        with Image.open(films[0]) as ours, Image.open(films[1]) as theirs:
            assert (ours.n_frames, ours.size) == (theirs.n_frames, theirs.size)
        ours, theirs = (film.stat().st_size / 1e6 for film in films)
        yield Row(
            "the double pendulum's GIF", f"{ours:.2f} MB", f"{RELEASE} {theirs:.2f} MB", ours / theirs, at_most=0.5
        )


BENCHMARKS = [against_release]
