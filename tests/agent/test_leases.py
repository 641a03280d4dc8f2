import json
import os
import random

import pytest

from pyspark_energy.formats.wire import BadRequest
from pyspark_energy.hardware import proc
from testbed import nvml
from testbed.sysfs import cappable_zone, limit_w, settings

STRANGER, ANNA, BORIS = 54321, 54322, 54323
ALLOWED = {"uids": frozenset({ANNA, BORIS})}


@pytest.fixture
def package(bench):
    return cappable_zone(bench.root)


def test_a_lease_expires_unless_renewed(bench, package):
    client = bench.open().client()
    for _ in range(3):
        bench.ask(client, {"package-0": 100})
        bench.wait(4)
        assert limit_w(package) == 100
    bench.wait(1.1)
    assert limit_w(package) == 200


def test_the_highest_cap_wins_and_a_tenant_without_one_vetoes(bench, package):
    first, second, watcher = (bench.open().client(), bench.client(), bench.client())
    bench.ask(watcher, {}, tenant=False)
    bench.ask(first, {"package-0": 100})
    bench.ask(second, {"package-0": 140})
    assert limit_w(package) == 140
    bench.ask(second, {})
    assert limit_w(package) == 200
    assert bench.capping.limits()[0]["package-0"]["vetoed"]
    bench.capping.leave(second)
    assert limit_w(package) == 100


def test_only_a_gpus_own_users_veto_its_cap(bench, monkeypatch):
    gpu = nvml.Gpu("GPU-a")
    nvml.install(monkeypatch, [gpu])
    user, other = bench.open().client(), bench.client()
    bench.ask(other, {})
    bench.ask(user, {"GPU-a": 150}, ["GPU-a"], {"GPU-a": False})
    assert gpu.limit_mw == 150_000
    bench.ask(user, {"GPU-a": 150}, ["GPU-a"], {"GPU-a": True})
    assert gpu.limit_mw == 260_000


@pytest.mark.parametrize(
    ("host_cores", "exclusive", "expected_w"), [(4.2, False, 100), (6, False, 200), (6, True, 100)]
)
def test_foreign_load_vetoes_an_application_but_not_an_operator(
    bench, package, monkeypatch, host_cores, exclusive, expected_w
):
    monkeypatch.setattr(proc, "host_time", lambda: proc.HostTime(bench.now_s * host_cores, 0))
    client = bench.open(foreign_cores=0.5).client()
    for _ in range(12):
        cpu_ms = round(bench.now_s * 4000)
        bench.ask(client, {"package-0": 100}, cpu_ms=cpu_ms, exclusive=exclusive)
        bench.wait(0.5)
    assert limit_w(package) == expected_w


@pytest.mark.parametrize(
    ("rules", "refusal"),
    [
        ({"capping": False}, "--allow-capping"),
        ({}, "--allow-user"),
        ({"uids": frozenset({1}), "gids": frozenset({1})}, "--allow-user"),
        ({"uids": frozenset({STRANGER})}, None),
        ({"gids": frozenset({777})}, None),
    ],
)
def test_only_those_allowed_may_cap(bench, package, rules, refusal):
    answer = bench.open(**rules).ask(bench.client(STRANGER, 777), {"package-0": 100})
    assert refusal in answer if refusal else answer is None
    assert limit_w(package) == (200 if refusal else 100)
    [entry] = map(json.loads, (bench.state / "audit.log").read_text().splitlines())
    assert entry["action"] == ("refuse" if refusal else "cap")
    assert str(STRANGER) in json.dumps(entry)


def test_the_floor_lifts_an_applications_cap_and_refuses_an_operators(bench, package):
    client = bench.open(floor_percent=40).client()
    assert "floor of 80 W" in bench.ask(client, {"package-0": 5}, exclusive=True)
    assert limit_w(package) == 200
    assert bench.ask(client, {"package-0": 5}) is None
    assert limit_w(package) == 80


def test_release_all_holds_against_renewals(bench, package):
    holder = bench.open().client()
    bench.ask(holder, {"package-0": 100})
    with pytest.raises(BadRequest, match="may not"):
        bench.capping.release_all(bench.client(STRANGER, 777))
    assert bench.capping.release_all(bench.client()) == ["package-0"]
    assert "released" in bench.ask(holder, {"package-0": 100})
    assert limit_w(package) == 200


def test_an_exclusive_cap_overrides_only_its_own_user_unless_an_operator_asks(bench, package):
    bench.open(**ALLOWED, operator_gids=frozenset({7}))
    job, own, other = bench.client(ANNA, 9), bench.client(ANNA, 9), bench.client(BORIS, 9)
    bench.ask(job, {"package-0": 150})
    assert "--operator-group" in bench.ask(other, {"package-0": 60}, exclusive=True)
    assert limit_w(package) == 150
    bench.ask(job, {})
    assert limit_w(package) == 200
    bench.capping.leave(other)
    assert bench.ask(own, {"package-0": 70}, exclusive=True) is None
    assert limit_w(package) == 70
    assert bench.ask(bench.client(STRANGER, 7), {"package-0": 60}, exclusive=True) is None
    assert limit_w(package) == 60


def test_only_an_operator_releases_other_users_caps(bench, package):
    bench.open(**ALLOWED).ask(bench.client(ANNA, 9), {"package-0": 100})
    with pytest.raises(BadRequest, match="--operator-group"):
        bench.capping.release_all(bench.client(BORIS, 9))
    assert limit_w(package) == 100
    assert bench.capping.release_all(bench.client(ANNA, 9)) == ["package-0"]
    assert limit_w(package) == 200


def test_a_holder_that_hangs_ends_the_cap_that_its_driver_still_asks_for(bench, package):
    executor, driver = bench.open().client(), bench.client()
    bench.ask(executor, {"package-0": 100})
    for expected_w in (100, 200, 200):
        bench.ask(driver, {"package-0": 100}, tenant=False)
        bench.wait(3)
        assert limit_w(package) == expected_w


def test_a_veto_lapses_with_its_lease(bench, package):
    holder, idle = bench.open().client(), bench.client()
    bench.ask(idle, {})
    for expected_w in (200, 200, 100):
        bench.ask(holder, {"package-0": 100})
        assert limit_w(package) == expected_w
        bench.wait(3)


@pytest.mark.parametrize(
    ("cores", "claimed", "exclusive", "expected_w"),
    [
        ({ANNA: 4}, 4, False, 100),
        ({ANNA: 4, STRANGER: 0.3}, 4, False, 200),  # under the limit, but a job that is at work
        ({ANNA: 1, BORIS: 3}, 4, False, 200),  # a false claim hides nobody's load
        ({ANNA: 4}, 0, True, 100),
        ({ANNA: 4, BORIS: 3}, 0, True, 200),
    ],
)
def test_claims_count_as_far_as_processes_bear_them_out(
    bench, package, monkeypatch, cores, claimed, exclusive, expected_w
):
    def cpu_by_process(uids):
        return {(uid, 1): bench.now_s * used for uid, used in cores.items() if uid in uids}

    monkeypatch.setattr(proc, "cpu_by_process", cpu_by_process)
    total = sum(cores.values())
    monkeypatch.setattr(proc, "host_time", lambda: proc.HostTime(bench.now_s * total, 0))
    holder = bench.open(**ALLOWED, foreign_cores=0.5).client(ANNA, 9)
    stranger = bench.client(STRANGER, 9)
    for _ in range(14):
        cpu_ms = round(bench.now_s * claimed * 1000)
        bench.ask(holder, {"package-0": 100}, cpu_ms=cpu_ms, exclusive=exclusive)
        bench.ask(stranger, {}, cpu_ms=round(bench.now_s * 9000))
        bench.capping.scan()
        bench.wait(0.5)
    assert limit_w(package) == expected_w


def test_a_users_cpu_time_is_read_from_its_processes():
    own = proc.cpu_by_process({os.geteuid()})[os.geteuid(), os.getpid()]
    assert own == pytest.approx(sum(os.times()[:2]), abs=0.5)
    assert not proc.cpu_by_process({STRANGER})


@pytest.mark.parametrize("seed", range(10))
def test_any_history_of_clients_ends_as_it_began(bench, seed):
    chance = random.Random(seed)
    cappable_zone(bench.root, 0, limit_w=170)
    cappable_zone(bench.root, 1, limit_w=0, enabled=0)
    found = settings(bench.root)
    clients = [bench.open().client(), bench.client(), bench.client(STRANGER, 777)]
    for _ in range(60):
        client = chance.choice(clients)
        if chance.random() < 0.3:
            bench.capping.leave(client)
        else:
            devices = chance.sample(["package-0", "package-1", "../x"], chance.randint(0, 2))
            caps = {device: chance.uniform(1, 300) for device in devices}
            bench.ask(client, caps, exclusive=chance.random() < 0.3)
        bench.wait(chance.expovariate(1))
    assert "restore" in (bench.state / "audit.log").read_text()
    bench.wait(5)
    assert settings(bench.root) == found
