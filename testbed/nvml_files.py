"""A stand-in `pynvml` for an agent in another process: one GPU, whose state is a folder's files.

Every call on the GPU hangs for as long as the file `hung` exists.
"""

import shutil
import time
from pathlib import Path
from types import SimpleNamespace

UUID, LIMIT_MW = "GPU-files", 260_000
_FOLDER = Path(__file__).parent


def install(folder):
    """Gives the environment in which a process finds it."""
    folder.mkdir(parents=True)
    shutil.copy(__file__, folder / "pynvml.py")
    (folder / "limit").write_text(str(LIMIT_MW))
    return {"PYTHONPATH": str(folder)}


class NVMLError(Exception):
    pass


def _set_limit(milliwatts):
    (_FOLDER / ".limit").write_text(str(milliwatts))
    (_FOLDER / ".limit").replace(_FOLDER / "limit")


_GPU = SimpleNamespace(
    GetHandleByIndex=lambda: 0,
    GetUUID=lambda: UUID,
    GetTotalEnergyConsumption=lambda: round(time.monotonic() * 100_000),
    GetComputeRunningProcesses=list,
    GetPowerManagementLimit=lambda: int((_FOLDER / "limit").read_text()),
    GetPowerManagementLimitConstraints=lambda: [100_000, LIMIT_MW],
    SetPowerManagementLimit=_set_limit,
)


def __getattr__(name):
    if name in ("nvmlInit", "nvmlDeviceGetCount"):
        return lambda: 1
    function = getattr(_GPU, name.removeprefix("nvmlDevice"))

    def call(_, *arguments):
        while (_FOLDER / "hung").exists():
            time.sleep(0.02)
        return function(*arguments)

    return call
