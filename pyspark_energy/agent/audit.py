"""The audit log: one JSON object a line, for each write to a limit and each refusal."""

from __future__ import annotations

import json
import logging
import os
from contextlib import suppress
from datetime import datetime, timezone
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any


class _File(RotatingFileHandler):
    def _open(self) -> Any:
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK
        return open(os.open(self.baseFilename, flags, 0o644), "a", encoding="utf-8")


class Audit:
    """Keeps five files of 10 MB. A full disk costs entries, and never holds up a restore."""

    def __init__(self, folder: Path) -> None:
        self._file = _File(folder / "audit.log", maxBytes=10_000_000, backupCount=4, delay=True)

    def __call__(self, action: str, **details: Any) -> None:
        time = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
        line = json.dumps({"format": 1, "time": time, "action": action, **details})
        self._file.handle(logging.makeLogRecord({"msg": line}))

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()
