"""The limits as they were found, kept on disk so that even `kill -9` can be undone."""

from __future__ import annotations

import fcntl
import json
import os
import threading
from contextlib import suppress
from pathlib import Path

from pyspark_energy._util.atomic import replace_file
from pyspark_energy._util.errors import EnergyError
from pyspark_energy.hardware import proc
from pyspark_energy.hardware.limits.limiter import State

FORMAT = 1
DEFAULT_STATE_DIR = Path("/var/lib/pyspark-energy")


def _is_state(state: object) -> bool:
    return isinstance(state, dict) and all(type(n) is int and n >= 0 for n in state.values())


class Journal:
    """Holds the folder's lock until closed. Entries name limiters, never paths."""

    def __init__(self, folder: Path, root: Path) -> None:
        folder = folder.resolve()
        self.path = folder / "journal.json"
        self._writing, self._is_behind = threading.Lock(), False
        self._root = str(root.resolve())
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise EnergyError(
                f"can't use {folder}: {error.strerror}. Run as root, or choose a --state-dir."
            ) from None
        try:
            self._lock(folder)
            self.entries = self._load()
        except EnergyError:
            self.close()
            raise

    def _lock(self, folder: Path) -> None:
        status = os.fstat(self._folder)
        if status.st_uid not in (0, os.geteuid()) or status.st_mode & 0o002:
            raise EnergyError(
                f"other users can write to {folder}, and so could forge the journal. "
                "Choose a --state-dir that belongs to the agent's user."
            )
        try:
            fcntl.flock(self._folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise EnergyError(f"another agent is using {folder}. One serves the host.") from None

    def _load(self) -> dict[str, State]:
        try:
            if self.path.is_symlink():
                raise EnergyError(f"{self.path} is a link, which the agent never makes. Remove it.")
            stored = json.loads(self.path.read_bytes())
            if stored["format"] > FORMAT:
                raise EnergyError(f"a newer release wrote {self.path}. Run that one's `release`.")
            entries, boot, root = stored["limits"], stored["boot"], stored["sysfs_root"]
            if not all(map(_is_state, entries.values())):
                raise ValueError
        except FileNotFoundError:
            return {}
        except (ValueError, KeyError, TypeError, AttributeError):
            raise EnergyError(
                f"{self.path} is damaged, so caps that it records can't be undone. A reboot "
                "resets every limit; then remove the file."
            ) from None
        if boot != proc.boot_id():
            return {}  # the reboot has reset the hardware, perhaps to other firmware settings
        if entries and root != self._root:
            raise EnergyError(f"{self.path} records caps under {root}. Pass it as --sysfs-root.")
        return entries

    def record(self, key: str, found: State) -> None:
        with self._writing:
            self._save({**self.entries, key: found})
            self.entries[key] = found

    def forget(self, key: str) -> None:
        with self._writing:
            del self.entries[key]
            self._is_behind = True
        self.catch_up()

    def catch_up(self) -> None:
        """On a full disk the file keeps a restored limit for now, which does no harm."""
        if self._is_behind:
            with self._writing, suppress(OSError):
                if self.entries:
                    self._save(self.entries)
                else:
                    self.path.unlink(missing_ok=True)
                self._is_behind = False

    def _save(self, entries: dict[str, State]) -> None:
        stored = {"format": FORMAT, "boot": proc.boot_id(), "sysfs_root": self._root}
        text = json.dumps({**stored, "limits": entries}, indent=1)
        replace_file(self.path, text.encode(), durable=True)

    def close(self) -> None:
        os.close(self._folder)
