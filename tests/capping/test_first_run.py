"""Stages that never repeat, on scripted streams of messages."""

import random
import shutil
from pathlib import Path

import pytest

from pyspark_energy.capping.curves import Curve
from pyspark_energy.capping.profile import load_profile
from tests.support.scripted_cluster import Host, ScriptedCluster

INSPECTED = Path(__file__).parents[1] / "stored/capping-profile-format-1.json"
LOADS = [4, 2.5, 2, 1.2]
SIZES = [4000, 2400, 2200, 1100]


@pytest.fixture
def calibrated(tmp_path):
    return shutil.copy(INSPECTED, tmp_path / "profile.json")


def night(hosts=4, loads=LOADS, sizes=SIZES, **settings):
    cluster = ScriptedCluster(hosts, **settings)
    for step in range(5):
        cluster.iterate(loads, name=f"step {step}", shift=step, sizes=sizes)
    cluster.close()
    return cluster


def against_plain(cluster, **options):
    """Its saving and slowdown, after a check that its claim holds the truth."""
    plain = night(mode="dry-run", **options)
    estimates = [record["estimate"] for record in cluster.records if record["estimate"]]
    error_j = abs(sum(one["savedJ"] for one in estimates) - plain.joules + cluster.joules)
    assert error_j <= sum(one["marginJ"] for one in estimates)
    return 1 - cluster.joules / plain.joules, cluster.seconds / plain.seconds - 1


def test_the_first_night_goes_by_bytes_and_the_second_by_times(calibrated):
    first, first_slowdown = against_plain(night(profile=calibrated))
    assert len(load_profile(calibrated).stages) == 5
    second, second_slowdown = against_plain(night(profile=calibrated))
    assert 0.04 < first < second
    assert max(first_slowdown, second_slowdown) <= 0.02


def test_without_calibration_or_sizes_only_the_second_night_is_capped(tmp_path):
    assert not any(night(sizes=[], profile=tmp_path / "new.json").tables)
    saving, slowdown = against_plain(night(sizes=[], profile=tmp_path / "new.json"))
    assert saving > 0.02 and slowdown <= 0.02


def test_nothing_is_capped_on_a_guess_without_a_curve_or_without_sizes(calibrated):
    assert not any(night().tables)
    assert not any(night(sizes=[], profile=calibrated).tables)


def test_a_balanced_or_a_short_stage_is_left_alone(calibrated):
    assert not any(night(loads=[0.2, 0.1, 0.1, 0.1], profile=calibrated).tables)
    options = {"loads": [2] * 4, "sizes": [9] * 4}
    saving, slowdown = against_plain(night(profile=calibrated, **options), **options)
    assert saving >= 0 and slowdown <= 0.02


def test_bytes_that_mislead_cost_little(calibrated):
    options = {"sizes": SIZES[::-1]}
    cluster = night(profile=calibrated, **options)
    assert "the slack is used up" in cluster.reasons
    assert cluster.seconds < 1.1 * night(mode="dry-run", **options).seconds


def test_work_that_never_reaches_its_cap_claims_no_saving(calibrated):
    light = Curve("made-up", "light", (20, 200), (1, 1), (50, 50), 50)
    cluster = night([Host(str(number), light) for number in range(4)], profile=calibrated)
    claims = [record["estimate"]["savedJ"] for record in cluster.records if record["estimate"]]
    assert claims and max(map(abs, claims)) < 1


def test_the_second_night_follows_data_that_has_moved(calibrated):
    night(profile=calibrated)
    options = {"loads": LOADS[::-1], "sizes": SIZES[::-1]}
    saving, slowdown = against_plain(night(profile=calibrated, **options), **options)
    assert saving > 0.04 and slowdown <= 0.02


def test_a_stage_that_repeats_leaves_no_times_in_the_profile(calibrated):
    cluster = ScriptedCluster(profile=calibrated)
    cluster.iterate(LOADS, 12, sizes=SIZES)
    cluster.close()
    assert not load_profile(calibrated).stages


@pytest.mark.parametrize("seed", range(6))
def test_no_cap_outlives_its_stage_whatever_the_stages(calibrated, seed):
    for _ in range(2):
        chance, cluster = random.Random(seed), ScriptedCluster(noise=0.3, profile=calibrated)
        for _ in range(12):
            loads = [chance.choice([0.1, 0.4, 1.5]) for _ in range(chance.choice([4, 7]))]
            sizes = [round(load * chance.choice([0, 50, 900])) for load in loads]
            cluster.iterate(loads, chance.randint(1, 2), name=chance.choice("abc"), sizes=sizes)
            assert cluster.table == {}
        cluster.close()
    assert any(cluster.tables) and not cluster.warnings
