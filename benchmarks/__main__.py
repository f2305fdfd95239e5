"""Run the benchmarks whose names contain any of the arguments, or all of them, and print a Markdown table."""

import importlib
import os
import platform
import sys
import tempfile

# One core each: no peer's linear algebra may spread over the others.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MPLBACKEND="Agg")

from benchmarks.harness import PICTURES
from linkwork.native.targets.target import host

SUITES = [
    "commands",
    "engine",
    "linkages",
    "space",
    "calls",
    "odes",
    "chaos",
    "dynamics",
    "loops",
    "jumps",
    "mouse",
    "learning",
    "fitting",
    "lab",
    "pages",
]


def main(wanted: list[str]) -> None:
    PICTURES.mkdir(parents=True, exist_ok=True)
    print(f"{host().cpu}, {host().lanes} lanes, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| work | linkwork | peer | result | target | |\n|---|---|---|---|---|---|")
    for suite in SUITES:
        for benchmark in importlib.import_module(f"benchmarks.{suite}").BENCHMARKS:
            if not wanted or any(word in f"{suite}.{benchmark.__name__}" for word in wanted):
                for row in benchmark():
                    print(row, flush=True)


with tempfile.TemporaryDirectory() as cache:
    os.environ["LINKWORK_CACHE"] = cache
    main(sys.argv[1:])
