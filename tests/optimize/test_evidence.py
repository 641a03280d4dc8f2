"""What a log calls for, and what it forbids."""

import json
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from pyspark_energy.cli.main import main
from pyspark_energy.eventlog.events import PlanInfo
from pyspark_energy.eventlog.partitioning import dependence
from pyspark_energy.optimize.from_logs import propose
from pyspark_energy.spark.submit_arguments import read_properties
from testbed.event_logs import Log, plan

PARTITIONS = "spark.sql.shuffle.partitions"


@pytest.mark.spark
@pytest.mark.compat
@pytest.mark.clusters
def test_real_plans_show_whether_partitions_matter(tmp_path):
    script = Path(__file__).parent / "applications/queries.py"
    subprocess.run([sys.executable, script, tmp_path], check=True, capture_output=True)
    [log] = tmp_path.glob("local-*")
    events = (json.loads(line) for line in log.read_text().splitlines())
    reasons = {
        event["description"]: dependence(
            msgspec.convert(event["sparkPlanInfo"], PlanInfo), event["physicalPlanDescription"]
        )
        for event in events
        if event["Event"].endswith("SQLExecutionStart")
    }
    assert len(reasons) == 24
    assert {
        name: why for name, why in reasons.items() if bool(why) == name.startswith("safe")
    } == {}


def nightly(
    folder, id="app-1", name="nightly", size=2**20, top="Project [k#1]", own=(), later=(), **job
):
    """A shuffle into 200 tasks that do next to nothing, on four slots, and `later` queries."""
    moved = plan("Exchange (hashpartitioning(k#1, 200), ENSURE_REQUIREMENTS)", data_size=size)
    log = Log(id, name, settings=dict(own)).executor().query(1, "load", plan(top, moved))
    log.job(0, [0, 1], **{"spark_sql_execution_id": "1", **job})
    others = [plan(line, rows=1) for line in later]
    for number, node in enumerate(others, 2):
        log.query(number, "more", node)
    log.task(0, 0, 1).stage(0, end=1, ran=[moved, *others])
    for task in range(200):
        log.task(1, 1 + task // 4 / 10, 1.1 + task // 4 / 10)
    return str(log.stage(1, end=6).end_job(0, 6).end(6).write(folder))


@pytest.mark.parametrize(("size", "count"), [(2**20, "8"), (2**29, "20"), (2**32, None)])
def test_partitions_leave_room_for_ten_times_the_input(tmp_path, size, count):
    assert propose([nightly(tmp_path, size=size)]).settings.get(PARTITIONS) == count


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ({"top": "Project [rand(1) AS r#2]"}, "it uses rand()"),
        ({"own": {PARTITIONS: "200"}}, f"Try {PARTITIONS}=8"),
        ({"spark_sql_shuffle_partitions": "200"}, f"Try {PARTITIONS}=8"),
        ({"spark_sql_execution_id": None}, "RDDs"),
    ],
)
def test_partitions_stay_if_they_matter_or_are_the_users(tmp_path, options, note):
    proposal = propose([nightly(tmp_path, **options)])
    assert PARTITIONS not in proposal.settings and any(note in one for one in proposal.notes)


@pytest.mark.parametrize(
    ("ran", "beside", "is_tuned"),
    [
        ("CompiledPython", "Project [k#1]", True),
        ("BatchEvalPython", "Project [k#1]", False),
        ("CompiledPython", "Sample 0.0, 0.5", False),
    ],
)
def test_a_udf_holds_partitions_unless_it_is_compiled(tmp_path, ran, beside, is_tuned):
    log = nightly(tmp_path, top="BatchEvalPython [f(k#1)#2]", later=[beside, f"{ran} [f(k#1)#2]"])
    assert (PARTITIONS in propose([log]).settings) == is_tuned


def test_a_sample_in_any_run_counts(tmp_path):
    nightly(tmp_path, "app-1", top="Sample 0.0, 0.5"), nightly(tmp_path, "app-2")
    assert PARTITIONS not in propose([str(tmp_path)]).settings


def test_the_users_java_options_stay(tmp_path):
    own = {"spark.driver.extraJavaOptions": "-Dmine=1"}
    settings = propose([nightly(tmp_path, own=own)]).settings
    assert "-XX:+UseParallelGC" in settings["spark.driver.defaultJavaOptions"]
    assert "spark.driver.extraJavaOptions" not in settings
    own = {"spark.executor.extraJavaOptions": "-XX:+UseG1GC"}
    assert "GC" not in str(propose([nightly(tmp_path, own=own)]).settings)


def test_the_command_prints_a_properties_file_whatever_the_job_is_called(tmp_path, capsys):
    log = nightly(tmp_path, name="a\\\nspark.master evil\r")
    assert main(["optimize", log]) == 0
    (tmp_path / "tuned.conf").write_text(capsys.readouterr().out)
    assert main(["optimize", log, "--format", "json"]) == 0
    settings = json.loads(capsys.readouterr().out)["settings"]
    assert read_properties(tmp_path / "tuned.conf") == settings and settings[PARTITIONS] == "8"


def test_logs_of_two_jobs_are_refused(tmp_path, capsys):
    nightly(tmp_path, "app-1", "sales"), nightly(tmp_path, "app-2", "stock")
    assert main(["optimize", str(tmp_path)]) == 2
    assert "2 jobs (sales, stock)" in capsys.readouterr().err
