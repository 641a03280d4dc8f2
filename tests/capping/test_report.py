"""The controller's records, through the event log, into the report."""

import pytest

from pyspark_energy.accounting.records import Report
from pyspark_energy.reporting.formats import render
from testbed.event_logs import ENERGY, EPOCH_MS, Log, ms, small_log
from tests.support.scripted_cluster import ScriptedCluster


def record(log, seconds, reason="slack", host="host-1", watts=..., **fields):
    change = {"host": host, "machine": host, "device": "package-0", "maxWatts": 200}
    changes = [] if watts is ... else [{**change, "watts": watts}]
    head = {"format": 1, "time": ms(seconds), "mode": "enforce", "policy": "learn"}
    return log.add(ENERGY + "EnergyCaps", {**head, "reason": reason, "changes": changes, **fields})


def estimate(saved_j):
    return {"stage": 0, "estimate": {"savedJ": saved_j, "marginJ": 30, "delayMs": 40}}


def words(report, format="text"):
    return " ".join(render(report, format).split())


def test_a_log_without_a_controller_says_nothing_of_caps(tmp_path):
    report = small_log().report(tmp_path)
    assert report.applications[0].capping is None
    assert "Power caps" not in words(report) + words(report, "html")


def test_caps_over_time_and_the_estimated_saving(tmp_path):
    log = small_log()
    for seconds, watts in ((2, 100), (4, 150), (10, None)):
        record(log, seconds, watts=watts, stage=0)
    report = record(log, 11, **estimate(120)).report(tmp_path)
    capping = report.applications[0].capping
    (device,) = capping.devices
    assert (device.lowest_w, device.mean_w, device.capped_ms) == (100, 137.5, 8000)
    assert device.limit_w == [200] * 24 + [100] * 24 + [150] * 72 + [200] * 120
    assert (capping.saving.low_j, capping.saving.high_j, capping.delay_ms) == (90, 150, 40)
    for text in (words(report), words(report, "html")):
        assert "Saved about 120 J" in text
        assert "modelled, 80% range 90.0 to 150 J" in text
        assert "138 of 200 W for 8.0 s" in text
    assert Report.from_dict(report.to_dict()) == report


@pytest.mark.parametrize(("restart", "held_ms"), [(False, 16_000), (True, 3000)])
def test_the_caps_of_a_killed_controller_end_with_the_stage_or_its_successor(
    tmp_path, restart, held_ms
):
    log = record(small_log(), 2, watts=100, stage=0)
    log = record(log, 5, "started") if restart else log
    assert log.app(tmp_path).capping.devices[0].capped_ms == held_ms


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        (estimate(None), "The saving is unknown"),
        (estimate(10), "No clear saving in 1 stage: modelled, 80% range from a cost of 20.0 J to"),
        (estimate(-50), "Cost about 50.0 J"),
        ({**estimate(50), "mode": "dry-run"}, "dry run: no cap was set) Would save about 50.0 J"),
        ({**estimate(50), "emulated": True}, "modelled from emulated meters"),
    ],
)
def test_the_saving_is_labelled(tmp_path, fields, said):
    log = record(record(small_log(), 2, watts=100, stage=0), 9, **fields)
    assert said in words(log.report(tmp_path))


def test_it_says_why_nothing_was_capped(tmp_path):
    log = record(record(small_log(), 0, "started"), 3, "the slowdown budget is spent")
    assert "Nothing was capped: the slowdown budget is spent." in words(log.report(tmp_path))


def test_a_host_name_stays_text(tmp_path):
    report = record(small_log(), 2, host="<script>\x1b[2J", watts=100).report(tmp_path)
    assert "<script>" not in render(report, "html")
    assert "\x1b" not in render(report, "text")


def test_the_real_controllers_records_are_understood(tmp_path):
    cluster = ScriptedCluster(maxSlowdown=0)
    cluster.iterate([2, 1.5, 1, 0.6], 8)
    cluster.close()
    log = Log().executor()
    for stage in range(1, 9):
        log.stage(stage).task(stage, 0, 1)
    for event in cluster.records:
        log.add(ENERGY + "EnergyCaps", {**event, "time": event["time"] - cluster.began + EPOCH_MS})
    capping = log.end(cluster.seconds).app(tmp_path).capping
    assert [device.host for device in capping.devices] == ["host-1", "host-2", "host-3"]
    assert capping.capped_stages == capping.saving.stages == 7
    assert capping.saving.low_j > 0
