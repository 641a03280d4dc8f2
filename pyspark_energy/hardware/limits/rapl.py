"""A package's long-term RAPL limit."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from pyspark_energy.hardware import sysfs
from pyspark_energy.hardware.limits.limiter import (
    Bounds,
    Limiter,
    LimitFailed,
    State,
    read,
    write,
    write_checked,
)
from pyspark_energy.hardware.rapl import Zone

# A limit has 15 bits of eighths of a watt, or 13 for peak power. The kernel masks what is larger.
_MAX_W, _MAX_PEAK_W = 4095, 1023
# Limits round down to the hardware's unit, which is at most a watt.
_ROUNDING_UW = 1_000_000
# A limit bounds the mean draw over its window, which firmware may have set to half a minute.
_WINDOW_US = 1_000_000
# In readings, which come twice a second: those to skip under a new cap, and those above it.
_SETTLING, _CLAMP_AFTER, _FAIL_AFTER = 2, 2, 8
_TOLERANCE, _TOLERANCE_W = 1.1, 2.0
_LOWEST_HELD_SHARE = 0.3


def _constraints(zone: Zone) -> dict[str, str]:
    """Each constraint's file prefix by its name. The numbers mean nothing."""
    return {
        sysfs.optional_text(path): path.name[: -len("name")]
        for path in sorted(zone.path.glob("constraint_*_name"))
    }


class RaplLimiter(Limiter):
    mechanism = "RAPL"

    def __init__(self, zone: Zone, constraints: dict[str, str]) -> None:
        self.key = f"rapl:{zone.id}"
        self._enabled = zone.path / "enabled"
        self._rated = zone.path / f"{constraints['long_term']}max_power_uw"
        self._window = zone.path / f"{constraints['long_term']}time_window_us"
        self._readings = self._overdrawn = 0
        self._limits: dict[str, Path] = {
            name: zone.path / f"{prefix}power_limit_uw" for name, prefix in constraints.items()
        }

    @classmethod
    def of(cls, zone: Zone) -> RaplLimiter | None:
        constraints = _constraints(zone)
        return cls(zone, constraints) if "long_term" in constraints else None

    def rated_w(self) -> float | None:
        """The TDP. Its file may be absent, hold 0 or raise ENODATA."""
        return (sysfs.optional_int(self._rated) or 0) / 1e6 or None

    def snapshot(self) -> State:
        found = {"long_term": read(self._limits["long_term"]), "enabled": read(self._enabled)}
        if not found["enabled"]:
            # Enabling switches every constraint on, and one that is 0 would stall the package.
            found.update(
                {name: 0 for name, path in self._limits.items() if sysfs.optional_int(path) == 0}
            )
        if (window_us := sysfs.optional_int(self._window) or 0) > _WINDOW_US:
            found["window"] = window_us
        return found

    def bounds(self, found: State) -> Bounds:
        in_force = found["enabled"] and found["long_term"]
        return Bounds(0, self.rated_w(), min(in_force / 1e6 or _MAX_W, _MAX_W))

    def apply(self, found: State, watts: float) -> float:
        held = write_checked(self._limits["long_term"], round(watts * 1e6), _ROUNDING_UW)
        for name in found.keys() & self._limits.keys() - {"long_term"}:
            max_w = _MAX_PEAK_W if name == "peak_power" else _MAX_W
            write_checked(self._limits[name], max_w * 1_000_000, _ROUNDING_UW)
        if "window" in found:
            with suppress(LimitFailed):  # the draw will show whether that matters
                write(self._window, _WINDOW_US)
        write_checked(self._enabled, 1)
        self._readings = 0
        return held / 1e6

    def steer(self, found: State, watts: float, drawn_w: float) -> None:
        """A limit can read back and not be held. Too low a one is held by no package."""
        self._readings += 1
        if self._readings <= _SETTLING or watts < _LOWEST_HELD_SHARE * (self.rated_w() or 0):
            return
        if drawn_w <= _TOLERANCE * watts + _TOLERANCE_W:
            self._overdrawn = 0 if _TOLERANCE * drawn_w > watts else self._overdrawn
            return
        self._overdrawn += 1
        if self._overdrawn == _CLAMP_AFTER:
            self._clamp(found)
        elif self._overdrawn >= _FAIL_AFTER:
            raise LimitFailed(f"the package draws {drawn_w:.0f} W under a limit of {watts:g} W")

    def _clamp(self, found: State) -> None:
        """Writing `enabled` lets the CPU go below its base frequency, even if it reads 1 already.

        That also enables the other limits, and can't be read or undone. So it is done only where
        it is needed, and where none of those would stay below the limit that was found.
        """
        others = (read(path) for name, path in self._limits.items() if name != "long_term")
        if all(limit >= found["long_term"] for limit in others):
            write(self._enabled, 1)

    def restore(self, found: State) -> None:
        if not found["enabled"]:
            write_checked(self._enabled, 0)
        for name, path in self._limits.items():
            if name in found:
                write_checked(path, found[name])
        if "window" in found:  # its steps are a quarter of a power of two
            write_checked(self._window, found["window"], found["window"] // 4)
        write_checked(self._enabled, found["enabled"])
