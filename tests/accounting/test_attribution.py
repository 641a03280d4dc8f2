"""Joules against machines whose power is known: 40 W at rest and 20 W for each busy CPU."""

import pytest
from pytest import approx

from testbed.event_logs import ENERGY, LinearModel, Log, Machine, device, ms


def metered(machine=None, cores=4, id="app-1"):
    machine = machine or Machine()
    return machine, Log(id).executor(cores=cores, machine=machine).job(0, [0, 1])


def stage_joules(app):
    return [stage.joules for stage in app.stages]


def test_a_log_without_samples_is_modelled_from_its_tasks(tmp_path):
    log = Log().executor().job(0, [0, 1]).task(0, 0, 10).task(1, 10, 20, jvm=0.5).end(30)
    app = log.app(tmp_path)
    assert stage_joules(app) == approx([10 * (5 + 10), 10 * (5 + 5)])
    energy = app.energy
    assert energy.total_j == approx(30 * 20 + 150)
    assert (energy.low_j, energy.high_j) == approx((375, 1500))
    assert (energy.source, energy.covers, energy.measured_j) == ("modelled", ["whole server"], 0)
    assert app.hosts[0].other_j is None
    assert {"load", "driver"} <= {note.topic for note in app.assumptions}


def test_without_samples_a_task_that_waits_for_python_keeps_a_cpu_busy(tmp_path):
    log = Log().executor().job(0, [0, 1]).stage(0, "ArrowEvalPython").stage(1)
    app = log.task(0, 0, 10, jvm=0.01).task(1, 0, 10, jvm=0.01).end(10).app(tmp_path)
    assert stage_joules(app) == approx([150, 51])


def test_a_task_holds_as_many_slots_as_it_has_cpus(tmp_path):
    log = Log(settings={"spark.task.cpus": "2"}).executor().task(0, 0, 10).end(10)
    assert log.app(tmp_path).energy.tasks_j == approx(10 * (2 * 5 + 10))


def test_an_executor_counts_only_while_it_is_held(tmp_path):
    log = Log().executor(start=10).executor("2", "host-2", start=20).remove("1", 15).end(40)
    assert [executor.joules for executor in log.app(tmp_path).executors] == approx([100, 400])


def test_every_attempt_of_a_task_counts_once(tmp_path):
    log = Log().executor().job(0, list(range(6)))
    log.task(0, 0, 4, reason="ExceptionFailure").task(1, 0, 4, reason="TaskKilled")
    log.task(2, 0, 4, speculative=True).task(3, 4, 8, reason="ExecutorLostFailure")
    log.task(4, 4, 8, id=77).task(4, 4, 8, id=77, reason="Resubmitted")
    app = log.task(5, 4, 99, ended=False).app(tmp_path)
    assert stage_joules(app) == approx([60] * 6)
    assert (app.task_ends, app.executor_run_time_ms, app.complete) == (6, 20_000, False)


def test_a_task_with_no_end_stops_with_its_executor(tmp_path):
    log = Log().executor().task(0, 0, 99, ended=False).remove("1", 5).end(60)
    assert log.app(tmp_path).energy.tasks_j == approx(75)


def test_a_shared_stage_goes_to_the_job_that_ran_it(tmp_path):
    log = Log().executor().query(7, "select 1").job(0, [0], spark_sql_execution_id="7")
    log.job(1, [0, 1]).task(0, 0, 2).end_job(0, 2).task(1, 2, 6).task(0, 6, 7, attempt=1)
    app = log.task(9, 7, 8).end(8).app(tmp_path)
    assert [(job.id, job.joules) for job in app.jobs] == [(0, 30), (1, 75), (None, 15)]
    assert [(query.id, query.jobs, query.joules) for query in app.queries] == [(7, [0], 30)]


def test_measured_energy_matches_the_truth(tmp_path):
    machine, log = metered()
    for _ in range(4):
        log.task(0, 2, 6)
    log.task(1, 8, 11, jvm=0.5).sample("1", range(13), machine.meter).end(12)
    report = log.report(tmp_path)
    app, energy = report.applications[0], report.energy
    assert energy.total_j == approx(machine.joules(12))
    assert energy.low_j == energy.high_j == energy.total_j
    assert stage_joules(app) == approx([4 * 4 * (10 + 20), 3 * (10 + 10)])
    assert (energy.source, energy.covers) == ("measured", ["CPU packages", "DRAM"])
    assert app.hosts[0].other_j == approx(0, abs=1e-6)
    assert report.unmeasured_hosts == [] and not energy.emulated


def test_emulated_counters_stay_measured_and_say_so(tmp_path):
    machine, log = metered()
    log.sample("1", range(5), lambda time: machine.meter(time, emulated=True))
    report = log.end(4).report(tmp_path)
    assert report.energy.source == "measured"
    assert report.energy.emulated and report.applications[0].hosts[0].emulated


def test_a_python_stage_gets_its_share_beside_a_jvm_stage_that_sleeps(tmp_path):
    machine, log = metered()
    log.stage(0, "BatchEvalPython").task(0, 2, 8, jvm=0.01, python=1).task(1, 2, 8, jvm=0.01)
    app = log.sample("1", range(11), machine.meter).end(10).app(tmp_path)
    assert stage_joules(app) == approx([6 * (10 + 20.2), 6 * (10 + 0.2)], rel=0.01)


def test_workers_tell_a_busy_python_stage_from_a_sleeping_one(tmp_path):
    machine, log = metered()
    log.stage(0, "MapInPandas").stage(1, "MapInPandas")
    log.task(0, 2.5, 8.5, jvm=0, python=2).task(1, 1.5, 9.5, jvm=0, python=0)
    app = log.sample("1", range(12), machine.meter, workers=True).end(11).app(tmp_path)
    assert stage_joules(app) == approx([6 * (10 + 40), 8 * 10], rel=0.01)


def test_a_task_keeps_cpu_that_it_used_unevenly(tmp_path):
    machine, log = metered()
    log.task(0, 0, 10, jvm=0, metrics={"Executor CPU Time": 5 * 10**9})
    machine.burn(5, 10, 1, ("app-1", "1"))
    app = log.sample("1", range(11), machine.meter).end(10).app(tmp_path)
    assert app.energy.tasks_j == approx(10 * 10 + 5 * 20)


def test_cpu_outside_tasks_and_the_driver_are_idle_energy(tmp_path):
    machine, log = metered()
    log.executor("driver", "localhost", cores=0, machine=machine).task(0, 2, 6, jvm=0.1)
    machine.burn(2, 6, 1, ("app-1", "1"))
    machine.burn(4, 8, 1, ("app-1", "driver"), "python")
    log.sample("1", range(11), machine.meter).sample("driver", range(11), machine.meter)
    app = log.end(10).app(tmp_path)
    assert app.energy.tasks_j == approx(4 * (10 + 2))
    assert app.energy.total_j == approx(machine.joules(10))
    assert (app.executors[1].id, app.executors[1].idle_j) == ("driver", approx(80))
    assert [host.name for host in app.hosts] == ["host-1, localhost"]


@pytest.mark.parametrize("second_epoch", ["run-1", "run-2"])
def test_two_executors_on_a_machine_count_its_meter_once(tmp_path, second_epoch):
    machine, log = metered(cores=2)
    log.executor("2", "host-2", cores=2, machine=machine).task(0, 2, 9).task(1, 4, 7, "2")
    log.sample("1", range(13), machine.meter)
    times = [0, *(second + 0.4 for second in range(12)), 12]
    log.sample("2", times, lambda time: machine.meter(time, second_epoch))
    app = log.end(12).app(tmp_path)
    assert app.energy.total_j == approx(machine.joules(12), rel=0.01)
    assert app.hosts[0].host_j == approx(machine.joules(12))


def test_two_applications_and_a_stranger_share_a_machine(tmp_path):
    machine, first = metered(cores=4)
    _, second = metered(machine, cores=2, id="app-2")
    first.task(0, 2, 6), second.task(0, 4, 8), machine.burn(3, 9, 2)
    apps = [
        log.sample("1", range(13), machine.meter, tenant_cores=6).end(12).app(tmp_path)
        for log in (first, second)
    ]
    assert [app.energy.total_j for app in apps] == approx([320 + 80, 160 + 80])
    assert [app.hosts[0].host_j for app in apps] == approx([machine.joules(12)] * 2)


def test_samples_without_a_meter_model_the_hosts_real_load(tmp_path):
    machine, log = metered(cores=2)
    log.task(0, 0, 10, jvm=0, python=1), machine.burn(0, 10, 2)
    app = log.sample("1", range(11)).end(10).app(tmp_path)
    assert app.energy.source == "modelled"
    assert (app.energy.total_j, app.hosts[0].host_j) == approx((100 + 100, 200 + 300))


def test_samples_without_host_counters_still_give_a_figure(tmp_path):
    _, log = metered()
    log.task(0, 0, 10).sample("1", range(11), hostBusyMs=None, hostTotalMs=None, jvmCpuMs=None)
    app = log.end(10).app(tmp_path)
    assert (app.energy.total_j, app.energy.tasks_j) == approx((300, 150))
    assert app.hosts[0].host_j is None


def test_a_steady_load_takes_its_static_share_from_the_model(tmp_path):
    machine, log = metered()
    log.task(0, 0, 10).task(0, 0, 10).sample("1", range(11), machine.meter)
    app = log.end(10).app(tmp_path)
    assert (app.energy.total_j, app.energy.idle_j) == approx((800, 200))
    assert any("hardly varied" in note.text for note in app.assumptions)


def test_task_time_just_outside_the_samples_is_clamped(tmp_path):
    machine, log = metered()
    log.task(0, 1.6, 8.7).sample("1", range(2, 9), machine.meter)
    app = log.end(9).app(tmp_path)
    assert app.energy.source == "measured"
    assert app.energy.total_j == approx(machine.joules(8) - machine.joules(2))
    assert (app.accounted_start_ms, app.accounted_end_ms) == (ms(2), ms(8))


def test_a_long_stretch_without_samples_is_modelled(tmp_path):
    machine, log = metered()
    log.task(0, 2, 30).sample("1", range(6), machine.meter)
    report = log.end(30).report(tmp_path)
    energy = report.energy
    assert (energy.source, report.unmeasured_hosts) == ("mixed", ["host-1"])
    assert energy.measured_j == approx(machine.joules(5))
    assert energy.total_j - energy.measured_j == approx(25 * 30)
    assert energy.covers == ["whole server", "CPU packages", "DRAM"]


@pytest.mark.parametrize("after", [{"gaps": 1}, {"epoch": "run-2"}])
def test_energy_across_a_gap_or_a_restart_is_modelled(tmp_path, after):
    machine, log = metered()

    def meter(time):
        reading = machine.meter(time, **(after if time > 5 else {}))
        reading["devices"][0]["microjoules"] += 10**12 * (time > 5)
        return reading

    app = log.task(0, 3, 8).sample("1", range(11), meter).end(10).app(tmp_path)
    energy = app.energy
    assert energy.source == app.stages[0].source == "mixed"
    assert energy.measured_j == approx(machine.joules(10) - 60)
    assert energy.low_j < energy.total_j == approx(machine.joules(10))
    assert any("1.0 s have no CPU reading" in warning for warning in app.warnings)


def test_a_lost_reading_loses_no_energy(tmp_path):
    machine, log = metered()
    log.task(0, 3, 8).sample("1", range(11), lambda t: None if t in (0, 5) else machine.meter(t))
    energy = log.end(10).app(tmp_path).energy
    assert (energy.source, energy.total_j) == ("measured", approx(machine.joules(10) - 40))


def test_a_counter_that_never_moves_is_not_a_measurement(tmp_path):
    machine, log = metered()
    app = (
        log.task(0, 0, 10).sample("1", range(11), lambda _: machine.meter(3)).end(10).app(tmp_path)
    )
    assert (app.energy.source, app.energy.total_j) == ("modelled", approx(300))
    assert any("never moved" in warning for warning in app.warnings)


@pytest.mark.parametrize(
    ("shown", "lost_s"),
    [
        (lambda time: 4 if 4 <= time <= 7 else time, 4),  # it stands still, and catches up
        (lambda time: min(time, 7), 3),
        (lambda time: time + 5000 * (time >= 5), 1),  # it leaps
    ],
)
def test_a_counter_that_stands_still_or_leaps_is_a_gap(tmp_path, shown, lost_s):
    machine, log = metered()
    machine.burn(10, 6000, 1.0)
    log.task(0, 0, 10).sample("1", range(11), lambda time: machine.meter(shown(time)))
    app = log.end(10).app(tmp_path)
    assert (app.energy.source, app.energy.total_j) == ("mixed", approx(machine.joules(10)))
    assert any(f"{lost_s}.0 s have no CPU reading" in warning for warning in app.warnings)


def test_a_coarse_reading_counts_for_the_time_at_which_it_was_taken(tmp_path):
    machine, log = metered()
    times = [half / 2 for half in range(21)]
    log.task(0, 3, 8).sample("1", times, lambda t: machine.meter(int(t), age=round(t % 1 * 1000)))
    coarse = log.end(10).app(tmp_path)
    machine, log = metered()
    (tmp_path / "fine").mkdir()
    fine = log.task(0, 3, 8).sample("1", times, machine.meter).end(10).app(tmp_path / "fine")
    assert coarse.energy.source == "measured"
    assert coarse.stages[0].joules == approx(fine.stages[0].joules)


def test_a_cluster_total_names_the_hosts_without_meters(tmp_path):
    machine, log = metered()
    log.executor("2", "vm-1", machine=Machine("kernel-2"))
    log.sample("1", range(11), machine.meter).sample("2", range(11))
    message = "No powercap zones."
    log.add(ENERGY + "EnergyWarning", {"format": 1, "host": "vm-1", "message": message})
    report = log.end(10).report(tmp_path)
    assert (report.energy.source, report.unmeasured_hosts) == ("mixed", ["vm-1"])
    assert (report.energy.measured_j, report.energy.total_j) == approx((400, 600))
    assert report.applications[0].warnings == [f"vm-1: {message}"]


@pytest.mark.parametrize(("share", "expected_j"), [(1, 400), (0.5, 400), (0.25, 200), (0, 0)])
def test_slices_of_one_gpu_count_the_board_once(tmp_path, share, expected_j):
    machine, log = Machine(), Log()

    def meter(time):
        board = device("GPU-1", "gpu", 40 * time, share=share)
        return {"machine": machine.name, "epoch": "run-1", "devices": [board]}

    for id in "12":
        log.executor(id, cores=2, gpus=[f"MIG-{id}"] if share else (), machine=machine)
        log.sample(id, range(11), meter)
    energy = log.end(10).app(tmp_path).energy
    assert (energy.measured_j, energy.total_j) == approx((expected_j, expected_j + 200))
    assert energy.source == ("mixed" if share else "modelled")


def test_a_measured_gpus_work_goes_to_the_tasks_that_ran(tmp_path):
    machine, log = metered()

    def meter(time):
        reading = machine.meter(time)
        joules = 30 * time + 200 * min(max(time - 2, 0), 4)
        reading["devices"].append(device("GPU-1", "gpu", joules, share=1, integrated=True))
        return reading

    app = log.task(0, 2, 6).sample("1", range(11), meter).end(10).app(tmp_path)
    assert app.energy.tasks_j == approx(4 * (10 + 20) + 4 * (30 / 4 + 200))
    assert "GPU boards (integrated from power readings)" in app.energy.covers


@pytest.mark.parametrize(("addresses", "boards"), [(["0", "0"], 2), (["MIG-a", "MIG-b"], 1)])
def test_gpus_without_a_meter_are_modelled(tmp_path, addresses, boards):
    log = Log()
    for id, address in enumerate(addresses):
        log.executor(str(id), cores=1, gpus=[address])
    assert log.end(10).app(tmp_path).energy.total_j == approx(100 + boards * 500)


def test_gpus_that_only_the_host_description_shows_go_with_the_cores(tmp_path):
    app = Log().executor().end(10).app(tmp_path, power_model=LinearModel(gpus=2))
    assert (app.energy.total_j, app.executors[0].gpus) == (approx(200 + 1000), 2)


def test_the_timeline_shows_when_power_was_drawn_and_slots_were_busy(tmp_path):
    app = Log().executor().task(0, 0, 10).task(0, 0, 10).end(20).app(tmp_path)
    assert app.power.tasks_w == approx([30] * 100 + [0] * 100)
    assert app.power.idle_w == approx([10] * 100 + [20] * 100)
    assert app.executors[0].busy == [0.5] * 30 + [0] * 30
