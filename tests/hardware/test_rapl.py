import errno
import itertools
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyspark_energy.hardware.host import HostMeters
from pyspark_energy.hardware.meter import CounterMeter, PowerMeter
from testbed import nvml
from testbed.sysfs import RANGE_UJ, cappable_zone, hwmon, put, zone


@pytest.fixture(autouse=True)
def no_gpus(monkeypatch):
    nvml.install(monkeypatch, [])


def meters(root):
    return HostMeters(root, clock=itertools.count(step=0.1).__next__)


def joules(host):
    host.poll()
    return {reading.id: reading.microjoules / 1e6 for reading in host.readings()}


def total(host):
    host.poll()
    return sum(reading.microjoules for reading in host.readings() if reading.counted) / 1e6


def test_a_wrap_loses_no_energy(tmp_path):
    package = zone(tmp_path, 0, "package-0", 262_140_328_850)
    host = meters(tmp_path)
    put(package, energy_uj=2_000_000)
    assert joules(host) == {"package-0": 5}


@pytest.mark.parametrize("range_uj", [None, 0, "", "many"])
def test_a_wrap_with_an_unknown_range_is_flagged_and_never_subtracts(tmp_path, range_uj):
    package = zone(tmp_path, 0, "package-0", 9_000_000, range_uj)
    host = meters(tmp_path)
    put(package, energy_uj=1_000_000)
    assert joules(host) == {"package-0": 0}
    put(package, energy_uj=4_000_000)
    assert joules(host) == {"package-0": 3}
    assert host.readings()[0].gaps == 1


def test_a_counter_reset_is_not_taken_for_a_wrap(tmp_path):
    package = zone(tmp_path, 0, "package-0", 50_000_000_000)
    host = meters(tmp_path)
    put(package, energy_uj=7)
    assert joules(host) == {"package-0": 0}
    assert host.readings()[0].gaps == 1


def polled(meter, times):
    for tenth in range(times):
        meter.poll(tenth / 10)
    return meter.microjoules / 1e6


@pytest.mark.parametrize("range_uj", [RANGE_UJ, None])
@pytest.mark.parametrize(
    "joules_read",
    [
        (90_000, 90_005, 0, 0, 90_010),
        (90_000, 90_005, 89_000, 90_010),
        (90_000, 90_005, 250_000, 90_010),
        (90_000, 90_005, 250_000, 250_005),
        (90_000, 90_005, 0, 250_000, 90_010),
        (3_000, 3_005, 0, 3_010),
        (260_000, 260_005, 0, 260_010),
    ],
)
def test_a_dip_or_a_leap_adds_no_energy(joules_read, range_uj):
    raw = (value * 10**6 for value in joules_read)
    meter = CounterMeter("p", "p", "package", raw.__next__, range_uj)
    assert polled(meter, len(joules_read)) == 10 and meter.gaps


@pytest.mark.parametrize(("kind", "first"), [("package", 5), ("gpu", 0), ("dram", 5)])
def test_a_counter_that_stands_still_is_a_gap_from_then_until_it_moves(kind, first):
    meter = CounterMeter("p", "p", kind, iter([0, *[first] * 6, 10, 15]).__next__, RANGE_UJ)
    gaps = [meter.poll(second) or meter.gaps for second in range(9)]
    assert (gaps[2], gaps[5:], meter.microjoules) == (0, [1, 1, 2, 2], 15)


def test_a_dram_counter_that_is_never_fed_is_no_gap():
    meter = CounterMeter("d", "d", "dram", lambda: 0, RANGE_UJ)
    assert (polled(meter, 100), meter.gaps) == (0, 0)


def test_an_impossible_power_reading_is_a_gap():
    raw = (watts * 10**6 for watts in (100, 100, 4_294_967, 100, 100))
    meter = PowerMeter("p", "p", "package", raw.__next__)
    assert polled(meter, 5) == pytest.approx(20) and meter.gaps


def test_a_silence_long_enough_for_two_wraps_is_flagged():
    meter = CounterMeter("p", "p", "package", iter([0, 5]).__next__, RANGE_UJ)
    meter.poll(0)
    meter.poll(3600)
    assert (meter.microjoules, meter.gaps) == (0, 1)


@given(start=st.integers(0, 10**9 - 1), gains=st.lists(st.integers(1, 10**9 - 1), max_size=30))
def test_any_run_of_wraps_adds_up(start, gains):
    raw = [value % 10**9 for value in itertools.accumulate(gains, initial=start)]
    meter = CounterMeter("p", "p", "package", iter(raw).__next__, 10**9)
    for second in range(len(raw)):
        meter.poll(second)
    assert (meter.microjoules, meter.gaps) == (sum(gains), 0)


@pytest.mark.parametrize(
    ("vendor", "make", "second_uj", "expected"),
    [
        ("ven0002", zone, 7_000_000_100, 50),
        (None, zone, 7_000_000_100, 50),
        (None, zone, 9_000_000_000, 100),
        ("ven0000", zone, 7_000_000_100, 100),
        (None, cappable_zone, 7_000_000_100, 100),
    ],
)
def test_mirrored_amd_dies_count_once_and_intel_dies_twice(
    tmp_path, vendor, make, second_uj, expected
):
    put(tmp_path / "devices/system/cpu", modalias=vendor and f"cpu:type:x86,{vendor}fam0019")
    starts = [7_000_000_000, second_uj]
    dies = [
        make(tmp_path, n, name=f"package-0-die-{n}", energy_uj=uj) for n, uj in enumerate(starts)
    ]
    host = meters(tmp_path)
    for die, start in zip(dies, starts, strict=True):
        put(die, energy_uj=start + 50_000_000)
    assert total(host) == expected


def test_dram_is_added_while_core_psys_and_mmio_are_not(tmp_path):
    gains = {
        zone(tmp_path, "a", "package-0"): 100,
        zone(tmp_path, "a:0", "core"): 60,
        zone(tmp_path, "a:1", "dram"): 15,
        zone(tmp_path, 1, "psys"): 170,
        zone(tmp_path, 0, "package-0", control="intel-rapl-mmio"): 100,
        zone(tmp_path, "0:0", "dram", control="intel-rapl-mmio"): 15,
    }
    host = meters(tmp_path)
    for folder, gain in gains.items():
        put(folder, energy_uj=gain * 10**6)
    assert joules(host) == {"package-0": 100, "package-0/dram": 15, "psys": 170}
    assert total(host) == 115


def test_permission_that_arrives_late_gives_no_spike(tmp_path, monkeypatch):
    package = zone(tmp_path, 0, "package-0", 90_000_000_000)
    read_text = Path.read_text

    def denied(path, **options):
        if path.name == "energy_uj":
            raise PermissionError(errno.EACCES, "Permission denied")
        return read_text(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_text", denied)
        host = meters(tmp_path)
        assert joules(host) == {}
        assert "permission denied" in str(host.problems()[0])
        assert "as root" in host.problems()[0].fix
    assert joules(host) == {"package-0": 0}
    put(package, energy_uj=90_008_000_000)
    assert joules(host) == {"package-0": 8}


@pytest.mark.parametrize("garbage", ["", "-5", "12 34", "\udcff"])
def test_one_bad_reading_loses_nothing(tmp_path, garbage):
    package = zone(tmp_path, 0, "package-0", 1_000_000)
    host = meters(tmp_path)
    (package / "energy_uj").write_text(garbage, errors="surrogateescape")
    assert joules(host) == {}
    put(package, energy_uj=3_000_000)
    assert joules(host) == {"package-0": 2}


def test_a_masked_container_is_named(tmp_path):
    zone(tmp_path, 0, "package-0")
    shutil.rmtree(tmp_path / "devices/virtual/powercap/intel-rapl")
    host = meters(tmp_path)
    assert host.readings() == []
    assert "container" in host.problems()[0].cause


@pytest.mark.parametrize("folder", ["class/powercap", "class"])
def test_a_vm_has_no_cpu_meter_but_its_gpu_works(tmp_path, monkeypatch, folder):
    (tmp_path / folder).mkdir(parents=True)
    gpu = nvml.Gpu("GPU-a")
    nvml.install(monkeypatch, [gpu])
    host = meters(tmp_path)
    gpu.millijoules = 9000
    assert joules(host) == {"GPU-a": 9}
    assert "cloud VMs" in host.problems()[0].cause


def test_hsmp_power_is_integrated_and_gives_way_to_rapl(tmp_path):
    hwmon(tmp_path, 3, "amd_hsmp_hwmon", power1_input=80_000_000)
    hwmon(tmp_path, 4, "nvme", power1_input=5_000_000)
    assert total(meters(tmp_path)) == pytest.approx(8)
    package = zone(tmp_path, 0, "package-0")
    host = meters(tmp_path)
    put(package, energy_uj=7_000_000)
    assert total(host) == 7


@pytest.mark.parametrize(
    ("listing", "expected"),
    [
        ("desktop-with-psys", ["package-0", "package-0/dram", "psys"]),
        ("kepler", ["package-0", "package-10"]),
        ("node_exporter", ["package-0"]),
        ("procfs", ["package-0", "package-10"]),
    ],
)
def test_trees_captured_on_real_machines(tmp_path, shared_data, listing, expected):
    for line in (shared_data / f"sysfs/{listing}.txt").read_text().splitlines():
        path, _, value = line.removeprefix("/sys/").partition("=")
        put((tmp_path / path).parent, **{Path(path).name: value})
    assert [meter.id for meter in meters(tmp_path).meters] == expected
