"""Reading sysfs attributes, with failures turned into causes that a user can act on."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from pyspark_energy.hardware.meter import Unreadable

DEFAULT_ROOT = Path("/sys")


def read_int(path: Path) -> int:
    try:
        text = path.read_text(errors="replace")
    except PermissionError:
        raise Unreadable(
            f"permission denied on {path}",
            "Linux 5.10 and later let only root read energy counters: run "
            "`pyspark-energy agent` as root.",
        ) from None
    except OSError as error:
        raise Unreadable(f"can't read {path}: {error.strerror}") from None
    if not re.fullmatch(r"-?[0-9]{1,20}", text.strip()):
        raise Unreadable(f"{path} holds {text.strip()[:20]!r}, not a number")
    return int(text)


def optional_int(path: Path) -> int | None:
    try:
        return read_int(path)
    except Unreadable:
        return None


def optional_text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def in_number_order(paths: Iterable[Path]) -> list[Path]:
    """Sort so that `hwmon2` comes before `hwmon10`."""
    return sorted(paths, key=lambda path: (len(str(path)), str(path)))


def hwmon_chips(root: Path, *names: str) -> list[Path]:
    chips = in_number_order((root / "class/hwmon").glob("hwmon*"))
    return [chip for chip in chips if optional_text(chip / "name") in names]


def is_emulated(root: Path) -> bool:
    """Whether the tree is plain files. The kernel's sysfs, wherever mounted, has no blocks."""
    for folder in (root / "class/powercap", root / "class/hwmon", root):
        try:
            return os.statvfs(folder).f_blocks > 0
        except OSError:
            continue
    return False
