"""What is kept between runs: curves that `calibrate` measured or a job learned, and task times."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Annotated

import msgspec

from pyspark_energy._util.errors import EnergyError
from pyspark_energy._util.text_files import read_text, user_path, write_text
from pyspark_energy.capping.policies.facts import Device
from pyspark_energy.capping.policies.ladder import is_cliff
from pyspark_energy.formats.versions import Versioned, decode_stored

FORMAT = 1
_MAX_CURVES, _MAX_TASKS = 512, 100_000

_Positive = Annotated[float, msgspec.Meta(gt=0, le=1e6)]


class Point(msgspec.Struct, frozen=True):
    cap_w: _Positive
    time_ratio: _Positive
    power_w: _Positive
    runs: Annotated[int, msgspec.Meta(ge=1, le=10**9)] = 1


class KnownCurve(msgspec.Struct, frozen=True, kw_only=True):
    """How one model of device answered to caps. A host's packages count as one device."""

    model: str
    min_w: Annotated[float, msgspec.Meta(ge=0)]
    max_w: _Positive
    uncapped_w: _Positive
    points: tuple[Point, ...]
    shape: str | None = None
    """The stage shape that it was learned on, or None for inspection runs of a whole command."""
    cliff_w: _Positive | None = None

    def describes(self, device: Device) -> bool:
        return self.model == device.model and math.isclose(self.max_w, device.limits.max_w)

    def highest_unsafe_w(self) -> float:
        """The cap where the cliff begins, or 0 if none was seen."""
        found_w = self.cliff_w or 0.0
        for upper, lower in pairwise(sorted(self.points, key=lambda point: -point.cap_w)):
            if is_cliff(upper.cap_w, upper.time_ratio, lower.cap_w, lower.time_ratio):
                # The edge lies somewhere between the two points.
                return max(found_w, math.nextafter(upper.cap_w, 0))
        return found_w


class KnownStage(msgspec.Struct, frozen=True, kw_only=True):
    """A stage that doesn't repeat, as it would last have run without caps."""

    shape: str
    model: str
    uncapped_w: _Positive
    seconds: tuple[_Positive, ...]
    sizes: tuple[Annotated[int, msgspec.Meta(ge=0)], ...] = ()


class Profile(Versioned):
    curves: list[KnownCurve]
    stages: list[KnownStage] = []


def curves_for(curves: Iterable[KnownCurve], shape: str | None) -> list[KnownCurve]:
    """The shape's own curves, then those of inspection runs. Newer ones come first."""
    usable = [curve for curve in curves if curve.shape in (shape, None)][::-1]
    return sorted(usable, key=lambda curve: curve.shape is None)


def merged(old: Sequence[KnownCurve], new: Sequence[KnownCurve]) -> list[KnownCurve]:
    """New curves replace those of the same shape and model. The oldest learned ones lapse."""
    replaced = {(curve.shape, curve.model, curve.max_w) for curve in new}
    curves = [*(c for c in old if (c.shape, c.model, c.max_w) not in replaced), *new]
    inspected = [curve for curve in curves if curve.shape is None]
    return inspected + [curve for curve in curves if curve.shape is not None][-_MAX_CURVES:]


def read_profile(path: str | os.PathLike[str]) -> list[KnownCurve]:
    return load_profile(path).curves


def load_profile(path: str | os.PathLike[str]) -> Profile:
    text = read_text(path)
    if not text.strip():  # as `touch` and `mktemp` leave it
        return Profile(FORMAT, [])
    try:
        return decode_stored(path, text, Profile, FORMAT)
    except msgspec.DecodeError as error:
        raise EnergyError(
            f"{path} is not a capping profile ({error}); name a file that `pyspark-energy "
            "calibrate` or an earlier job wrote, or a new one"
        ) from None


def update_profile(
    path: str | os.PathLike[str],
    curves: Sequence[KnownCurve],
    stages: Mapping[str, KnownStage | None] | None = None,
) -> None:
    """Add to the file, keeping what others have put there. A reader never sees half of it.

    A stage that is None is taken out.
    """
    old = load_profile(path) if user_path(path).exists() else Profile(FORMAT, [])
    stages = stages or {}
    known = [
        *(one for one in old.stages if one.shape not in stages),
        *filter(None, stages.values()),
    ]
    while sum(len(one.seconds) for one in known) > _MAX_TASKS:
        del known[0]
    profile = Profile(FORMAT, merged(old.curves, curves), known[-_MAX_CURVES:])
    write_text(path, f"{msgspec.json.format(msgspec.json.encode(profile)).decode()}\n")
