import os

import pytest

from pyspark_energy.agent.clients import Client, gpu_users
from pyspark_energy.hardware.host import HostMeters
from pyspark_energy.hardware.nvml import assigned_boards, open_boards
from testbed import nvml


def run_for(seconds, root):
    now = [0]
    host = HostMeters(root, clock=lambda: now[0])
    for now[0] in range(1, seconds + 1):
        host.poll()
    return host


def test_without_an_energy_counter_power_is_integrated(tmp_path, monkeypatch):
    nvml.install(monkeypatch, [nvml.Gpu("GPU-a", nvml.error("NOT_SUPPORTED"), 120_000)])
    [reading] = run_for(10, tmp_path).readings()
    assert (reading.microjoules, reading.integrated) == (1200e6, True)


def test_without_either_there_is_no_reading_rather_than_zero(tmp_path, monkeypatch):
    unsupported = nvml.error("NOT_SUPPORTED")
    nvml.install(monkeypatch, [nvml.Gpu("GPU-a", unsupported, unsupported)])
    host = run_for(2, tmp_path)
    assert host.readings() == []
    assert host.problems()[0].subject.startswith("gpu-0")


def test_a_driver_reload_is_a_gap(tmp_path, monkeypatch):
    gpu = nvml.Gpu("GPU-a", 900_000)
    nvml.install(monkeypatch, [gpu])
    host = HostMeters(tmp_path)
    for gpu.millijoules in (1000, 3000):
        host.poll()
    assert [(r.microjoules, r.gaps) for r in host.readings()] == [(2e6, 1)]


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("LIBRARY_NOT_FOUND", "install"),
        ("DRIVER_NOT_LOADED", "Load"),
        ("LIB_RM_VERSION_MISMATCH", "reboot"),
    ],
)
def test_a_broken_driver_is_explained(monkeypatch, name, fix):
    nvml.install(monkeypatch, [nvml.Gpu("GPU-a")], init=nvml.error(name))
    boards, [problem] = open_boards()
    assert boards == []
    assert fix in problem.fix


def test_a_lost_gpu_does_not_hide_the_others(monkeypatch):
    nvml.install(
        monkeypatch, [nvml.Gpu("GPU-a", handle=nvml.error("GPU_IS_LOST")), nvml.Gpu("GPU-b")]
    )
    boards, [problem] = open_boards()
    assert ([board.uuid for board in boards], problem.subject) == (["GPU-b"], "gpu-0")


@pytest.mark.parametrize(
    ("addresses", "visible", "expected"),
    [
        (["2"], None, {"GPU-cc"}),
        (["3"], "3", {"GPU-dd"}),
        (["0"], "3", {"GPU-dd"}),
        (["1"], "GPU-c,GPU-a", {"GPU-aa"}),
        (["0"], "MIG-two", {"GPU-bb"}),
        (["MIG-one", "MIG-two"], None, {"GPU-bb"}),
        (["0"], "MIG-GPU-bb/1/0", {"GPU-bb"}),
        (["0"], "", set()),
        (["2"], "0,9,2", set()),
        (["0"], "GPU-", set()),
        ([], "0", set()),
    ],
)
def test_spark_addresses_resolve_to_physical_boards(monkeypatch, addresses, visible, expected):
    gpus = [nvml.Gpu(f"GPU-{letter * 2}") for letter in "abcd"]
    gpus[1].slices = ["MIG-one", "MIG-two"]
    nvml.install(monkeypatch, gpus)
    assert assigned_boards(open_boards()[0], addresses, visible) == expected


def test_two_slices_of_one_board_share_it():
    first, second, neither = (Client(10**8 + n, 0, 0) for n in range(3))
    first.assigned_gpus = second.assigned_gpus = {"GPU-a"}
    users = gpu_users([first, second, neither], "GPU-a", set())
    assert [400 * users.share(client) for client in (first, second, neither)] == [200, 200, 0]


def test_a_board_is_shared_by_those_whose_processes_have_it_open():
    executor = Client(os.getppid(), 0, 0)
    assert gpu_users([executor], "GPU-a", {os.getpid()}).share(executor) == 1
    me = Client(os.getpid(), 0, 0)
    assert gpu_users([me], "GPU-a", {os.getpid(), os.getppid()}).share(me) == 0.5


@pytest.mark.parametrize(("allowed", "pids"), [(True, set()), (False, {os.getpid()})])
def test_a_strangers_claim_takes_nothing_from_a_boards_known_user(allowed, pids):
    user, stranger = Client(os.getpid(), 7, 7, {"GPU-a"}, allowed), Client(10**8, 8, 8, {"GPU-a"})
    users = gpu_users([user, stranger], "GPU-a", pids)
    assert (users.share(user), users.share(stranger)) == (1, 0)
