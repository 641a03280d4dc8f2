"""Where this package keeps files for a user."""

from __future__ import annotations

import contextlib
import logging
import os
import tempfile
from functools import cache
from pathlib import Path

log = logging.getLogger("pyspark_energy")


def is_writable_folder(folder: Path) -> bool:
    try:
        with tempfile.TemporaryFile(dir=folder):
            return True
    except OSError:
        return False


def _usable(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return is_writable_folder(folder)


def _private_temporary() -> Path:
    """A folder under the system's temporary one that no other user can have prepared."""
    folder = Path(tempfile.gettempdir()) / f"pyspark-energy-{os.getuid()}"
    if _usable(folder):
        status = folder.lstat()
        if status.st_uid == os.getuid() and not status.st_mode & 0o022:
            return folder
    return Path(tempfile.mkdtemp(prefix="pyspark-energy-"))


@cache
def _first_usable(wanted: Path, variable: str) -> Path:
    if _usable(wanted):
        return wanted
    fallback = _private_temporary()
    log.warning(
        "pyspark-energy: can't write to %s, so %s is used. Set %s to choose another folder.",
        *(wanted, fallback, variable),
    )
    return fallback


def _folder(variable: str, xdg_variable: str, default: str) -> Path:
    base = os.getenv(xdg_variable) or os.path.expanduser(default)
    wanted = os.getenv(variable) or Path(base) / "pyspark-energy"
    return _first_usable(Path(wanted).absolute(), variable)


def cache_folder() -> Path:
    """For what can be built again."""
    return _folder("PYSPARK_ENERGY_CACHE", "XDG_CACHE_HOME", "~/.cache")


def event_log_folder() -> Path:
    """For the logs of applications that have no event-log folder of their own."""
    folder = _folder("PYSPARK_ENERGY_STATE", "XDG_STATE_HOME", "~/.local/state") / "logs"
    folder.mkdir(exist_ok=True)
    return folder
