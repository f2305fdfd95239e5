"""What commands do before and after their own work."""

from pathlib import Path
from typing import Any

from linkwork.errors import listing


def opened(scenario: str, changes: list[str] | None, seed: int | None, keys: dict[str, Any] | None = None) -> Any:
    from linkwork.scenario import loading, overrides

    keys = (keys or {}) | ({} if seed is None else {"seed": seed})
    return loading.open_scenario(scenario, overrides.parse(changes or ()) | keys)


def present(summary: dict[str, Any], lines: list[str], out: Path, as_json: bool, quiet: bool) -> None:
    from linkwork.files.folder import SUMMARY, to_json

    if as_json:
        print(to_json(summary), end="")
    elif not quiet:
        print(*lines, f"Wrote {listing([*summary['files'], SUMMARY], most=9)} to {out}", sep="\n")
