"""A folder in which one user's workers on a host meet."""

from __future__ import annotations

import os
import stat
import tempfile
from pathlib import Path

_SHARED_TMP = "/tmp"


def private_dir(name: str) -> Path | None:
    """The folder `name`, which only this user can write to, or None if there can be none.

    `/tmp` comes before `TMPDIR`, which cluster managers set anew for each executor.
    """
    for base in (_SHARED_TMP, None):
        try:
            root = Path(base or tempfile.gettempdir(), f"pyspark-energy-workers-{os.getuid()}")
            root.mkdir(mode=0o700, exist_ok=True)
            found = root.lstat()
            if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid():
                if found.st_mode & 0o077:
                    continue
                (root / name).mkdir(exist_ok=True)
                return root / name
        except OSError:
            continue
    return None
