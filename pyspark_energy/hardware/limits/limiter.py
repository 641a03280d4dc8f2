"""What every limiter offers, and the one place that writes to sysfs."""

from __future__ import annotations

import errno
import os
from dataclasses import dataclass
from pathlib import Path

from pyspark_energy.hardware import sysfs
from pyspark_energy.hardware.meter import Unreadable

State = dict[str, int]
"""Everything that a limiter may change, as it was found."""


class LimitFailed(Exception):
    """The device did not take a value. The text says why."""


@dataclass(frozen=True)
class Bounds:
    lowest_w: float
    """What the hardware accepts; 0 where it publishes no minimum."""
    rated_w: float | None
    highest_w: float
    """The limit that was found. A cap only ever lowers it."""


class Limiter:
    """Making one reads no limit, so that a half-written state can still be restored."""

    mechanism: str
    key: str
    """Names this limiter in the journal."""

    def snapshot(self) -> State:
        raise NotImplementedError

    def bounds(self, found: State) -> Bounds:
        raise NotImplementedError

    def apply(self, found: State, watts: float) -> float:
        """Set the cap, and return what the device reads back."""
        raise NotImplementedError

    def steer(self, found: State, watts: float, drawn_w: float) -> None:
        """Called about twice a second under a cap, for limiters that can't hold watts alone."""

    def restore(self, found: State) -> None:
        raise NotImplementedError


def read(path: Path) -> int:
    try:
        return sysfs.read_int(path)
    except Unreadable as error:
        raise LimitFailed(error.cause) from None


def write(path: Path, value: int) -> None:
    """Never creates a file."""
    try:
        handle = os.open(path, os.O_WRONLY | os.O_TRUNC | os.O_NOFOLLOW)
        try:
            os.write(handle, f"{value}\n".encode())
        finally:
            os.close(handle)
    except OSError as error:
        if error.errno in (errno.ENODATA, errno.ENOSYS):  # how sysfs reports a firmware lock
            raise LimitFailed(f"the BIOS has locked {path}") from None
        fix = "; the agent must run as root" if isinstance(error, PermissionError) else ""
        raise LimitFailed(f"can't write {path}: {error.strerror}{fix}") from None


def write_checked(path: Path, value: int, slack: int = 0) -> int:
    """Write unless it holds the value already, and return what it then reads."""
    if sysfs.optional_int(path) != value:
        write(path, value)
    found = read(path)
    if abs(found - value) > slack:
        raise LimitFailed(f"{path} reads {found} after {value} was written")
    return found
