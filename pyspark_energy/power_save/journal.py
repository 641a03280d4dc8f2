"""The record of a change, written before each thing that it does."""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import field

from pyspark_energy._util.atomic import replace_file
from pyspark_energy._util.errors import EnergyError
from pyspark_energy.formats.versions import decode_stored
from pyspark_energy.power_save.plan.hosts import is_host_name

FORMAT = 1

State = Literal["awake", "entering", "power-save", "exiting"]
Step = Literal["wake", "drain", "reconcile", "verify", "suspend"]

_HISTORY = 200


class Record(msgspec.Struct):
    format: int = FORMAT
    state: State = "awake"
    step: Step | None = None
    """The step that has begun and not ended."""
    error: str | None = None
    big: list[str] = field(default_factory=list)
    """The hosts that sleep in power save."""
    substitutes: list[str] = field(default_factory=list)
    """The hosts that are awake only in power save, and any that could not leave after it."""
    down: list[str] = field(default_factory=list)
    """Hosts that may be asleep."""
    no_worker: list[str] = field(default_factory=list)
    """Hosts that run no Spark worker even when they are awake."""
    spent_workers: list[str] = field(default_factory=list)
    """Decommissioned workers. One that resumes with its host looks alive and starts nothing."""
    history: list[str] = field(default_factory=list)


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.path = folder / "journal.json"
        self.lock_descriptors: tuple[int, ...] = ()
        self.record = self._read()

    def _read(self) -> Record:
        try:
            record = decode_stored(self.path, self.path.read_bytes(), Record, FORMAT)
            if not all(map(is_host_name, (*record.big, *record.substitutes))):
                raise ValueError("a host's name is not one")
        except FileNotFoundError:
            return Record()
        except (ValueError, msgspec.DecodeError) as error:
            raise EnergyError(
                f"{self.path} is damaged ({error}). Restore it; or wake the hosts, take them out "
                "of maintenance in the hosts file and delete it"
            ) from None
        return record

    def save(self, event: str | None = None) -> None:
        if event:
            now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
            self.record.history = [*self.record.history, f"{now} {event}"][-_HISTORY:]
        stored = msgspec.json.format(msgspec.json.encode(self.record))
        replace_file(self.path, stored, durable=True)

    def is_locked(self) -> bool:
        with contextlib.suppress(FileNotFoundError), (self._folder / "lock").open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """A suspend command inherits the lock, so that one left running holds off a wake."""
        self._folder.mkdir(parents=True, exist_ok=True)
        if (lock := self._folder / "lock").is_symlink():
            raise EnergyError(f"{lock} is a link, which power-save never makes; remove it")
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise EnergyError(
                    "another power-save command, or a suspend command that it started, is still "
                    "running; wait for it or stop it"
                ) from None
            self.lock_descriptors = (descriptor,)
            self.record = self._read()
            yield
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        finally:
            self.lock_descriptors = ()
            os.close(descriptor)
