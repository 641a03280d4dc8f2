"""Everything together: real Spark, bridge, controller and agents, on emulated hosts."""

import subprocess
import sys

import psutil
import pytest

from pyspark_energy.capping.curves import Curve
from pyspark_energy.reporting.formats import render
from pyspark_energy.reporting.logs import read_report
from testbed import sysfs
from testbed.commands import wait_until
from testbed.rig import HostSpec, Rig
from testbed.rig.stages import Application
from testbed.rig.throttle import DutyCycle

# The very first cap that the policy tries both pays and slows the host plainly.
STEEP = Curve("made-up", "steep", (60, 170, 200), (1.3, 1.25, 1.0), (60, 110, 190), 190)
TASKS = [2.0, 0.7]


@pytest.mark.spark
@pytest.mark.clusters
def test_a_cap_slows_its_host_is_reported_and_outlives_no_crash(tmp_path):
    with Rig([HostSpec.following(STEEP)] * 2, waiting=True) as rig:
        hosts = rig.hosts.values()

        def limits():
            return [sysfs.settings(rig.root(name)) for name in rig.hosts]

        def begin_capped_stage():
            for _ in range(15):
                app.begin_stage(TASKS)
                if wait_for_cap():
                    return next(name for name, host in rig.hosts.items() if host.cap_w)
                app.end_stage()
            pytest.fail("nothing was ever capped")

        def wait_for_cap():
            wait_until(lambda: any(host.cap_w for host in hosts) or app.stage_has_ended)
            return any(host.cap_w for host in hosts)

        before = limits()
        settings = {
            **rig.settings,
            "spark.energy.capping.mode": "enforce",
            "spark.energy.capping.maxSlowdown": 0.5,
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": tmp_path.as_uri(),
        }
        with Application(settings, 2, rig.folder / "driver.log", rig.folder) as app:
            app.run_stage([0.5, 0.5])
            capped = rig.hosts[begin_capped_stage()]
            app.end_stage()
            work = capped.done[-1]
            assert work.end_s - work.start_s > 1.01 * work.seconds

            agent = rig.agents[begin_capped_stage()]
            agent.kill()
            agent.start()
            assert [task["attempt"] for task in app.end_stage()] == [0, 0]
            wait_until(lambda: limits() == before)

            app.begin_stage(TASKS)
            wait_for_cap()
            app.controller.kill()
            assert [task["attempt"] for task in app.end_stage()] == [0, 0]
            wait_until(lambda: limits() == before)
        assert limits() == before

    report = read_report(tmp_path)
    capping = report.applications[0].capping
    assert capping.emulated
    assert capping.saving.stages >= 1
    assert min(device.lowest_w for device in capping.devices) < 170
    assert "Power caps (policy learn, emulated)" in render(report, "text")


def test_signals_slow_a_process_and_let_it_go_again():
    with subprocess.Popen([sys.executable, "-S", "-c", "while True: pass"]) as child:
        process, throttle = psutil.Process(child.pid), DutyCycle()
        try:
            throttle.follow([child.pid])
            throttle.limit(0.2)
            wait_until(lambda: process.status() == psutil.STATUS_STOPPED)
            # Load can spoil one measurement in either direction, but not every one.
            wait_until(lambda: 0 < process.cpu_percent(0.5) < 40)
            throttle.close()
            wait_until(lambda: process.status() != psutil.STATUS_STOPPED)
        finally:
            throttle.close()
            child.kill()
