import errno
import json
import os
from pathlib import Path

import pytest

from pyspark_energy.agent import journal
from testbed import nvml
from testbed.sysfs import cappable_zone, cpufreq, hwmon, limit_w, put, settings, zone


def number(path):
    return int(path.read_text())


@pytest.fixture
def kernel(monkeypatch):
    """Lets a test stand where the kernel's store functions do."""
    write = os.write

    def install(store):
        def intercepted(handle, data):
            path = Path(os.readlink(f"/proc/self/fd/{handle}"))
            return write(handle, store(path, int(data)) or data)

        monkeypatch.setattr(os, "write", intercepted)

    return install


def test_a_disabled_zone_is_never_enabled_with_a_limit_of_zero(bench, kernel):
    package = cappable_zone(bench.root, limit_w=0, enabled=0)
    found, writes = settings(bench.root), []
    kernel(lambda path, value: writes.append((path.name, value)))
    client = bench.open().client()
    assert bench.ask(client, {"package-0": 150}) is None
    assert (limit_w(package), number(package / "enabled")) == (150, 1)
    assert number(package / "constraint_0_power_limit_uw") >= 150e6
    assert writes[-1] == ("enabled", 1)
    writes.clear()
    bench.capping.leave(client)
    assert writes[0] == ("enabled", 0)
    assert settings(bench.root) == found


def test_the_journal_is_written_before_the_limit(bench, kernel):
    cappable_zone(bench.root, limit_w=180)
    seen = []
    kernel(lambda *_: seen.append(json.loads((bench.state / "journal.json").read_text())))
    bench.open().ask(bench.client(), {"package-0": 90})
    assert seen[0]["limits"] == {"rapl:package-0": {"long_term": 180_000_000, "enabled": 1}}


def test_without_a_journal_nothing_is_written(bench):
    package = cappable_zone(bench.root)
    bench.open()
    (bench.state / "journal.json").mkdir()
    assert "journal" in bench.ask(bench.client(), {"package-0": 90})
    assert limit_w(package) == 200


def test_the_cap_reported_is_the_one_read_back(bench, kernel):
    cappable_zone(bench.root)
    kernel(lambda _, value: b"%d\n" % (value // 125_000 * 125_000))
    bench.open().ask(bench.client(), {"package-0": 90.1})
    assert bench.capping.limits()[0]["package-0"]["capWatts"] == 90


def test_a_limit_that_reads_back_wrong_is_undone(bench, kernel):
    package = cappable_zone(bench.root)
    kernel(lambda _, value: b"1000000\n" if value == 90e6 else None)
    assert "reads 1000000" in bench.open().ask(bench.client(), {"package-0": 90})
    assert limit_w(package) == 200


def test_a_cap_never_raises_a_limit_nor_overflows_the_register(bench):
    limited = cappable_zone(bench.root, 0, limit_w=120)
    unlimited = cappable_zone(bench.root, 1, limit_w=0, enabled=0)
    bench.open().ask(bench.client(), {"package-0": 190, "package-1": 5000})
    assert (limit_w(limited), limit_w(unlimited)) == (120, 4095)


def test_a_locked_bios_falls_back_to_cpufreq(bench, monkeypatch):
    cappable_zone(bench.root, 0, name="package-3")
    mine, other = cpufreq(bench.root, 3, [0, 2]), cpufreq(bench.root, 7, [1, 3])
    found, os_open = settings(bench.root), os.open

    def locked(path, flags, *rest, **options):
        if str(path).endswith("power_limit_uw") and flags & os.O_WRONLY:
            raise OSError(errno.ENODATA, "No data available")
        return os_open(path, flags, *rest, **options)

    monkeypatch.setattr(os, "open", locked)
    client = bench.open().client()
    assert bench.ask(client, {"package-3": 98}) is None
    assert [number(p / "scaling_max_freq") for p in (mine, other)] == [2_100_000, 3_000_000]
    assert "BIOS" in (bench.state / "audit.log").read_text()
    bench.capping.leave(client)
    assert settings(bench.root) == found


def test_cpufreq_is_steered_until_the_meter_shows_the_cap(bench):
    zone(bench.root, 0, "package-0")
    policy = cpufreq(bench.root, 0, [0])

    def drawn_w():
        return 30 + 170 * (number(policy / "scaling_max_freq") / 3e6) ** 3

    bench.open().ask(bench.client(), {"package-0": 100})
    for _ in range(10):
        bench.capping.steer({"package-0": drawn_w()})
    assert 95 <= drawn_w() <= 100
    for _ in range(30):
        bench.capping.steer({"package-0": 500})
    assert number(policy / "scaling_max_freq") == 1_000_000


def test_cpufreq_alone_needs_the_package_rating(bench):
    cpufreq(bench.root, 0, [0])
    assert "--package-watts" in bench.open().ask(bench.client(), {"package-0": 50})


def test_hsmp_caps_the_socket_that_rapl_meters(bench):
    zone(bench.root, 0, "package-0")
    chip = hwmon(bench.root, 0, "amd_hsmp_hwmon", power1_input=1, power1_cap=240_000_000)
    put(chip, power1_cap_max=280_000_000)
    client = bench.open().client()
    bench.ask(client, {"package-0": 150.0004})
    assert number(chip / "power1_cap") == 150_000_000
    bench.capping.leave(client)
    assert number(chip / "power1_cap") == 240_000_000


def test_a_gpu_stays_in_its_range_and_regains_the_limit_that_was_found(bench, monkeypatch):
    gpu = nvml.Gpu("GPU-a", limit_mw=230_000)
    nvml.install(monkeypatch, [gpu])
    client = bench.open().client()
    for watts in (210, 160, 110, 60):
        bench.ask(client, {"GPU-a": watts})
    bench.capping.leave(client)
    assert gpu.limits_set == [210_000, 160_000, 110_000, 100_000, 230_000]


def test_a_restore_that_fails_is_tried_again(bench, monkeypatch):
    gpu = nvml.Gpu("GPU-a")
    nvml.install(monkeypatch, [gpu])
    client = bench.open().client()
    bench.ask(client, {"GPU-a": 150})
    gpu.refuses_limits = nvml.error("NOT_READY")
    bench.capping.leave(client)
    assert "nvml:GPU-a" in (bench.state / "journal.json").read_text()
    gpu.refuses_limits = None
    bench.wait(1)
    assert gpu.limit_mw == 260_000
    assert not (bench.state / "journal.json").exists()


def test_a_full_disk_is_no_reason_to_call_a_limit_unrestored(bench, monkeypatch):
    packages = [cappable_zone(bench.root, number) for number in range(2)]
    client = bench.open().client()
    bench.ask(client, {"package-0": 90, "package-1": 90})

    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(journal, "replace_file", full)
        bench.ask(client, {"package-1": 90})
        assert ([*map(limit_w, packages)], bench.enforcer.unrestored) == ([200, 90], {})
    bench.wait(1)
    assert "package-0" not in (bench.state / "journal.json").read_text()


def test_peak_power_gets_a_value_that_fits_its_13_bits(bench, kernel):
    peak = {"constraint_2_name": "peak_power", "constraint_2_power_limit_uw": 0}
    package = cappable_zone(bench.root, limit_w=0, enabled=0, **peak)
    kernel(lambda path, value: "_2_" in path.name and b"%d\n" % (value % (8192 * 125_000)))
    assert bench.open().ask(bench.client(), {"package-0": 90}) is None
    assert number(package / "constraint_2_power_limit_uw") == 1023e6


def test_a_long_window_is_shortened_for_as_long_as_the_cap_holds(bench):
    package = cappable_zone(bench.root, constraint_1_time_window_us=27_983_872)
    client = bench.open().client()
    bench.ask(client, {"package-0": 90})
    assert number(package / "constraint_1_time_window_us") == 1e6
    bench.capping.leave(client)
    assert number(package / "constraint_1_time_window_us") == 27_983_872


@pytest.mark.parametrize(("short_term_uw", "clamps"), [(240 * 10**6, True), (0, False)])
def test_a_draw_above_the_limit_sets_the_clamp_bit_if_that_is_safe(
    bench, kernel, short_term_uw, clamps
):
    cappable_zone(bench.root, constraint_0_power_limit_uw=short_term_uw)
    writes = []
    kernel(lambda path, value: writes.append(path.name))
    bench.open().ask(bench.client(), {"package-0": 90})
    for drawn_w in [180, 150, *[91] * 20]:
        bench.capping.steer({"package-0": drawn_w})
    assert "enabled" not in writes
    for _ in range(3):
        bench.capping.steer({"package-0": 140})
    assert ("enabled" in writes) == clamps


@pytest.mark.parametrize("has_cpufreq", [True, False])
def test_a_limit_that_is_not_held_gives_way_to_cpufreq_or_is_reported(bench, has_cpufreq):
    package = cappable_zone(bench.root)
    policy = has_cpufreq and cpufreq(bench.root, 0, [0])
    client = bench.open().client()
    bench.ask(client, {"package-0": 98})
    for _ in range(10):
        bench.capping.steer({"package-0": 140})
    refusal = bench.ask(client, {"package-0": 98})
    assert limit_w(package) == 200
    if has_cpufreq:
        assert (refusal, number(policy / "scaling_max_freq")) == (None, 2_100_000)
    else:
        assert "draws 140 W under a limit of 98 W" in refusal
