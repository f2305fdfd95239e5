"""Build the manual as a site in build/site. Run `make docs`, or `python -m scripts.manual` from the top folder."""

import sys
from pathlib import Path

from scripts.manual.site import build

ROOT = Path(__file__).parents[2]

if problems := build(ROOT, ROOT / "build"):
    sys.exit("\n".join(problems))
print("The site is at build/site/index.html")
