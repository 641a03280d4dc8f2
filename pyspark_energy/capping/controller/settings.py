"""The `spark.energy.capping.*` settings, checked."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pyspark_energy._util.errors import EnergyError
from pyspark_energy._util.text_files import user_path
from pyspark_energy.capping.policies import policy as policies
from pyspark_energy.capping.policies.policy import Policy
from pyspark_energy.capping.profile import FORMAT, KnownCurve, KnownStage, Profile, load_profile
from pyspark_energy.formats.caps_event import ENFORCE, MODES, OBSERVE

PREFIX = "spark.energy.capping."
KEYS = ("mode", "policy", "maxSlowdown", "budgetWatts", "profile")


@dataclass(frozen=True)
class Settings:
    mode: str
    policy: Policy
    profile: Path | None = None
    known: tuple[KnownCurve, ...] = ()
    """What the profile held at the start."""
    unknown: tuple[str, ...] = ()
    """Keys that mean nothing, and so are probably mistyped."""
    stages: Mapping[str, KnownStage] = field(default_factory=dict)

    @property
    def enforced(self) -> bool:
        return self.mode == ENFORCE


def read_settings(conf: Mapping[str, str]) -> Settings:
    given = {
        key.removeprefix(PREFIX): value.strip()
        for key, value in conf.items()
        if key.startswith(PREFIX) and value.strip()
    }
    mode = given.get("mode", OBSERVE).lower()
    if mode not in MODES:
        raise EnergyError(f"{PREFIX}mode is {mode!r}; use one of {', '.join(MODES)}")
    policy = policies.choose(
        given.get("policy", "").lower() or None,
        _max_slowdown(given.get("maxSlowdown")),
        _budget_w(given.get("budgetWatts")),
    )
    profile = user_path(given["profile"]) if "profile" in given else None
    held = load_profile(profile) if profile and profile.exists() else Profile(FORMAT, [])
    known = tuple(held.curves)
    if policy.name == policies.PHADOOP and not any(curve.shape is None for curve in known):
        raise EnergyError(
            f"the policy 'phadoop' needs inspection runs; make them with `pyspark-energy "
            f"calibrate` and name its file in {PREFIX}profile"
        )
    unknown = tuple(PREFIX + key for key in given if key not in KEYS)
    return Settings(mode, policy, profile, known, unknown, {one.shape: one for one in held.stages})


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _max_slowdown(text: str | None) -> float:
    if text is None:
        return policies.DEFAULT_MAX_SLOWDOWN
    value = _number(text[:-1]) / 100 if text.endswith("%") else _number(text)
    if not 0 <= value < 1:
        raise EnergyError(
            f"{PREFIX}maxSlowdown is {text!r}; give a fraction from 0 to below 1, as in 0.02 or 2%"
        )
    return value


def _budget_w(text: str | None) -> float | None:
    if text is None:
        return None
    value = _number(text.rstrip("Ww"))
    if not 0 < value < math.inf:
        raise EnergyError(f"{PREFIX}budgetWatts is {text!r}; give watts above 0, as in 1500")
    return value
