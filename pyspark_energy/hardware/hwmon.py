"""Servers' hwmon meters: ACPI's of the whole server, and those of CPUs that RAPL doesn't show."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from pyspark_energy.formats.readings import SERVER
from pyspark_energy.hardware import sysfs
from pyspark_energy.hardware.meter import CounterMeter, Found, Meter, PowerMeter, Unreadable
from pyspark_energy.hardware.nvml import Board

_MAX_SERVER_WATTS = 30_000
_MAX_AVERAGE_MS = 5000
# Grace has meters for the parts of a socket too, and for a module, which includes its GPU.
_OF_A_SOCKET = re.compile(r"socket \d+", re.IGNORECASE)
_GRACE = re.compile(r"Grace Power Socket (\d+)")
# SMpro's rails: cores, the rest of the SoC and its PCIe roots; and the two of memory.
_SMPRO_PACKAGE, _SMPRO_DRAM = (1, 2, 5), (3, 4)


def _sum(paths: Sequence[Path]) -> int:
    return sum(map(sysfs.read_int, paths))


def _package(number: int | str, read: Callable[[], int]) -> Meter:
    return PowerMeter(f"package-{number}", f"package-{number}", "package", read)


def _acpi_meters(root: Path) -> Iterator[tuple[Path, str]]:
    """Each one's folder and description. Older kernels keep its files with the ACPI device."""
    for chip in sysfs.in_number_order((root / "class/hwmon").glob("hwmon*")):
        folder = chip if (chip / "power1_average").exists() else chip / "device"
        names = {sysfs.optional_text(place / "name") for place in (chip, folder)}
        if "power_meter" in names and not sysfs.optional_int(folder / "power1_is_battery"):
            yield folder, sysfs.optional_text(folder / "power1_oem_info")


def _amd_energy(root: Path) -> Iterator[Meter]:
    """The kernel widens these counters to 64 bits. A socket's includes its cores'."""
    for chip in sysfs.hwmon_chips(root, "amd_energy"):
        for label in sysfs.in_number_order(chip.glob("energy*_label")):
            if socket := re.fullmatch(r"Esocket(\d+)", sysfs.optional_text(label)):
                id = f"package-{int(socket[1])}"
                counter = label.with_name(label.name.replace("label", "input"))
                yield CounterMeter(id, id, "package", partial(sysfs.read_int, counter), None)


def _grace(root: Path) -> Iterator[Meter]:
    for folder, description in _acpi_meters(root):
        if socket := _GRACE.fullmatch(description):
            yield _package(socket[1], partial(sysfs.read_int, folder / "power1_average"))


def _smpro(root: Path) -> Iterator[Meter]:
    for number, chip in enumerate(sysfs.hwmon_chips(root, "smpro_hwmon", "smpro")):
        package, dram = (
            partial(_sum, [path for n in rails if (path := chip / f"power{n}_input").exists()])
            for rails in (_SMPRO_PACKAGE, _SMPRO_DRAM)
        )
        yield _package(number, package)
        if dram.args[0]:
            yield PowerMeter(f"package-{number}/dram", f"package-{number}/dram", "dram", dram)


def _xgene(root: Path) -> Iterator[Meter]:
    """An Altra's own kernel shows these two rails, of its cores and its I/O."""
    for number, chip in enumerate(sysfs.hwmon_chips(root, "apm_xgene")):
        yield _package(number, partial(_sum, [*chip.glob("power*_input")]))


def packages(root: Path) -> Found:
    """Of the first driver that shows any, as two would show the same sockets."""
    families = ([*family(root)] for family in (_amd_energy, _grace, _smpro, _xgene))
    return Found(next(filter(None, families), []))


def _less_gpus(average: Path, boards: Sequence[Board]) -> int:
    if not 0 < (microwatts := sysfs.read_int(average)) <= _MAX_SERVER_WATTS * 10**6:
        raise Unreadable(f"{average} reads {microwatts}, so the firmware doesn't feed it")
    return max(microwatts - sum(board.microwatts() for board in boards), 0)


def server(root: Path, boards: Sequence[Board]) -> Found:
    """The GPUs' draw is taken off, so that they can still be charged to their own users."""
    folders = [folder for folder, said in _acpi_meters(root) if not _OF_A_SOCKET.search(said)]
    meters: list[Meter] = []
    for number, folder in enumerate(folders):
        id = SERVER if len(folders) == 1 else f"{SERVER}-{number}"
        read = partial(_less_gpus, folder / "power1_average", boards)
        meter = PowerMeter(id, f"{id}, less its GPUs" if boards else id, "board", read)
        meter.max_watts = _MAX_SERVER_WATTS
        # Nothing says how several relate, and a long average shows work that ended long ago.
        average_ms = sysfs.optional_int(folder / "power1_average_interval") or 0
        meter.overlaps = len(folders) > 1 or average_ms > _MAX_AVERAGE_MS
        meters.append(meter)
    return Found(meters)
