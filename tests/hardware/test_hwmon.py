"""Servers' hwmon meters, laid out as the kernel's documentation gives them."""

import pytest

from pyspark_energy.hardware.host import HostMeters
from testbed import nvml
from testbed.sysfs import hwmon, put, zone

W = 10**6


@pytest.fixture(autouse=True)
def no_gpus(monkeypatch):
    nvml.install(monkeypatch, [])


def acpi(root, number, watts, said="", **files):
    """As older kernels have it: all with the ACPI device."""
    folder = root / f"class/hwmon/hwmon{number}/device"
    return put(folder, name="power_meter", power1_average=watts * W, power1_oem_info=said, **files)


def counted(root, meanwhile=lambda: None):
    """Each counted device's joules in one second."""
    seconds = 0
    host = HostMeters(root, clock=lambda: seconds)
    meanwhile()
    seconds = 1
    host.poll()
    return {one.id: one.microjoules / W for one in host.readings() if one.counted}


def test_the_whole_server_replaces_its_parts_and_leaves_the_gpus_their_own(tmp_path, monkeypatch):
    acpi(tmp_path, 0, 9000, power1_average_interval=1000)
    zone(tmp_path, 0, "package-0"), zone(tmp_path, "0:0", "dram"), zone(tmp_path, 1, "psys")
    assert counted(tmp_path) == {"server": 9000}
    nvml.install(monkeypatch, [nvml.Gpu("GPU-a", nvml.error("NOT_SUPPORTED"), 300_000)])
    assert counted(tmp_path) == {"server": 8700, "GPU-a": 300}


def test_newer_kernels_keep_the_files_with_the_chip(tmp_path):
    hwmon(tmp_path, 2, "power_meter", power1_average=250 * W)
    assert counted(tmp_path) == {"server": 250}


@pytest.mark.parametrize(
    "meters",
    [
        [{"watts": 0}],
        [{"watts": 4_294_967}],
        [{"watts": 300, "power1_is_battery": 1}],
        [{"watts": 300, "power1_average_interval": 300_000}],
        [{"watts": 300}, {"watts": 280}],
    ],
)
def test_a_server_meter_in_doubt_leaves_the_total_to_rapl(tmp_path, meters):
    package = zone(tmp_path, 0, "package-0")
    for number, files in enumerate(meters):
        acpi(tmp_path, number, **files)
    assert counted(tmp_path, lambda: put(package, energy_uj=80 * W)) == {"package-0": 80}


def test_of_graces_meters_only_the_sockets_count(tmp_path):
    for number, (part, watts) in enumerate({"Module": 600, "Grace": 90, "CPU": 70}.items()):
        acpi(tmp_path, number, watts, f"{part} Power Socket 0")
    acpi(tmp_path, 3, 5, "SysIO Power Socket 0"), acpi(tmp_path, 4, 80, "Grace Power Socket 1")
    assert counted(tmp_path) == {"package-0": 90, "package-1": 80}


def test_amd_energy_counts_sockets_not_cores_and_comes_between_rapl_and_hsmp(tmp_path):
    labels = {"energy1_label": "Ecore000", "energy2_label": "Esocket0"}
    chip = hwmon(tmp_path, 0, "amd_energy", energy1_input=0, energy2_input=0, **labels)
    hwmon(tmp_path, 1, "amd_hsmp_hwmon", power1_input=99 * W)
    gained = counted(tmp_path, lambda: put(chip, energy1_input=5 * W, energy2_input=100 * W))
    assert gained == {"package-0": 100}
    package = zone(tmp_path, 0, "package-0")
    assert counted(tmp_path, lambda: put(package, energy_uj=7 * W)) == {"package-0": 7}


def test_amperes_rails_add_up_once(tmp_path):
    hwmon(tmp_path, 0, "apm_xgene", power1_input=60 * W, power2_input=25 * W)
    assert counted(tmp_path) == {"package-0": 85}
    rails = {f"power{n}_input": watts * W for n, watts in enumerate((60, 15, 8, 9, 10), 1)}
    hwmon(tmp_path, 1, "smpro_hwmon", **rails)
    assert counted(tmp_path) == {"package-0": 85, "package-0/dram": 17}
