"""NVIDIA Jetson power rails. They have no energy counter, so power is integrated."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from pyspark_energy.hardware import sysfs
from pyspark_energy.hardware.meter import Found, Meter, PowerMeter

_Rail = tuple[str, Callable[[], int]]

_THOR_TOTAL = "VIN"
_TOTALS = (_THOR_TOTAL, "VDD_IN", "POM_5V_IN")
# VIN_SYS_5V0 may already contain this rail, so adding it could count memory twice.
_MAYBE_CONTAINED = "VDDQ_VDD2_1V8AO"
_JETSON_PREFIXES = ("VDD_", "POM_5V_", "VIN_SYS_", "VDDRQ")


def _volts_times_amps(chip: Path, channel: int) -> int:
    millivolts = sysfs.read_int(chip / f"in{channel}_input")
    milliamps = sysfs.read_int(chip / f"curr{channel}_input")
    return millivolts * max(milliamps, 0)  # an idle shunt reads a little below zero


def _milliwatts(path: Path) -> int:
    return sysfs.read_int(path) * 1000


def _rails(root: Path) -> Iterator[_Rail]:
    for chip in sysfs.hwmon_chips(root, "ina3221"):
        for channel in (1, 2, 3):  # 4 to 6 are shunt voltages
            label = sysfs.optional_text(chip / f"in{channel}_label")
            yield label, partial(_volts_times_amps, chip, channel)
    for name in sorted((root / "bus/i2c/drivers/ina3221x").glob("*/iio*/rail_name_*")):
        power = name.with_name(f"in_power{name.name.rpartition('_')[2]}_input")
        yield sysfs.optional_text(name), partial(_milliwatts, power)


def discover(root: Path) -> Found:
    rails = {label: read for label, read in _rails(root) if label not in ("", "NC")}
    compatible = sysfs.optional_text(root / "firmware/devicetree/base/compatible")
    if "nvidia,tegra" not in compatible and not any(r.startswith(_JETSON_PREFIXES) for r in rails):
        return Found()  # the same chips watch unknown circuits on other boards
    for chip in sysfs.hwmon_chips(root, "ina238")[:1]:
        rails[_THOR_TOTAL] = partial(sysfs.read_int, chip / "power1_input")
    total = next((label for label in _TOTALS if label in rails), None)
    meters: list[Meter] = []
    for label, read in rails.items():
        meter = PowerMeter(f"rail/{label}", label, "board", read)
        meter.overlaps = label != total if total else label == _MAYBE_CONTAINED
        meters.append(meter)
    return Found(meters)
