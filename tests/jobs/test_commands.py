"""`run`, `generate` and the launchers: early checks, and output that is never lost."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pyspark
import pytest

from pyspark_energy import EnergyError
from pyspark_energy.cli import run as run_command
from pyspark_energy.cli.main import main
from pyspark_energy.jobs.output import staged_output
from pyspark_energy.jobs.runner import generate, run, run_demo
from tests.support.scans import mount

ROOT = Path(__file__).resolve().parents[2]
OPTION = "1\n42.00 40.00 0.1000 0.00 0.20 0.50 C 0.00 4.759423\n"


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    Path("data/in.txt").write_text(OPTION)
    Path("old").mkdir()
    Path("old/result").write_text("precious")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("black-scholes --input missing --output out", "missing does not exist"),
        ("black-scholes --input data/{a,b}*.txt --output out", "does not exist"),
        ("black-scholes --input data/{in,b}.t?t --output old", "pass --overwrite"),
        ("black-scholes --input data/in.txt --output data --overwrite", "holds the input"),
        ("black-scholes --input data/* --output data/in.txt --overwrite", "holds the input"),
        (f"black-scholes --input {__file__} --output . --overwrite", "working or home folder"),
        ("black-scholes --input data --output old/result/out", "not a writable folder"),
        ("grep --input data --output out --pattern (", "not valid RE2"),
    ],
)
def test_mistakes_stop_before_spark_starts(here, monkeypatch, capsys, arguments, message):
    monkeypatch.setattr(run_command, "metered_session", lambda *_: pytest.fail("Spark started"))
    assert main(["run", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert sorted(os.listdir()) == ["data", "old"]


def test_old_output_is_replaced_only_by_a_job_that_succeeds(spark, here):
    flags = ["--input", "data", "--output", "old", "--overwrite"]
    Path("data/in.txt").write_text(OPTION.replace(" C ", " X "))
    with pytest.raises(EnergyError, match="in.txt, line 2: type is 'X'"):
        run(spark, "black-scholes", flags)
    assert os.listdir("old") == ["result"]

    assert "kept 1 unpriced" in run(spark, "black-scholes", [*flags, "--malformed", "keep"])
    assert pq.read_table("old").column_names == ["option_id", "price", "error"]
    assert sorted(os.listdir()) == ["data", "old"]


def test_output_on_another_file_system_is_guarded_too(spark, here):
    hadoop = spark._jsc.hadoopConfiguration()
    for name, value in mount("three", here).items():
        hadoop.set(name, value)
    try:
        target = "viewfs://three/data/old"
        with pytest.raises(EnergyError, match="already exists"):
            staged_output(spark, target, overwrite=False).__enter__()
        with staged_output(spark, target, overwrite=True) as staging:
            (here / staging.rpartition("/")[2]).write_text("new")
    finally:
        hadoop.unset(name)
    assert Path("old").read_text() == "new"
    assert sorted(os.listdir()) == ["data", "old"]


def test_input_in_which_spark_sees_no_file_is_not_an_empty_success(spark, here):
    Path("data/in.txt").rename("data/_in.txt")
    with pytest.raises(EnergyError, match="finds no files"):
        run(spark, "grep", ["--input", "data", "--output", "out", "--pattern", "C"])


@pytest.mark.parametrize(
    ("job", "summary"), [("black-scholes", "Priced 200,000 options"), ("grep", "lines match 'the'")]
)
def test_the_demo_of_each_job(spark, tmp_path, job, summary):
    assert summary in run_demo(spark, job, tmp_path)
    assert pq.read_table(tmp_path / f"{job}-output").num_rows > 0


@pytest.mark.parametrize(
    ("job", "flags"),
    [
        ("grep", ["--lines", "700"]),
        ("black-scholes", ["--options", "700", "--output-format", "csv"]),
    ],
)
def test_a_seed_fixes_the_records_however_they_are_shared(tmp_path, job, flags):
    def files(name, *more):
        generate(job, tmp_path / name, [*flags, *more])
        parts = [path.read_text("utf-8") for path in sorted((tmp_path / name).iterdir())]
        return [part.splitlines()[job == "black-scholes" :] for part in parts]

    even, skewed = files("a", "--files", "2"), files("b", "--files=3", "--distribution=skewed")
    assert [len(part) for part in even + skewed] == [350, 350, 100, 200, 400]
    assert sum(even, []) == sum(skewed, []) != sum(files("c", "--seed", "1"), [])


def test_generate_never_overwrites_unasked(here, capsys):
    arguments = ["generate", "black-scholes", "--options", "5", "--output", "old"]
    assert main(arguments) == 2
    assert os.listdir("old") == ["result"]
    assert main([*arguments, "--overwrite"]) == 0
    assert capsys.readouterr().out == "old: 5 options\n"
    assert pq.read_table("old")["option_id"].to_pylist() == [0, 1, 2, 3, 4]


@pytest.mark.spark
def test_run_prices_and_reports(here):
    command = [sys.executable, "-m", "pyspark_energy", "run", "black-scholes", "--format", "json"]
    command += ["--input", "data/in.txt", "--output", "out", "--master", "local[1]"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["applications"][0]["energy"]["total_j"] > 0
    assert "Priced 1 option. Wrote out." in done.stderr
    assert pq.read_table("out").to_pylist() == [{"option_id": 0, "price": pytest.approx(4.759422)}]


@pytest.mark.spark
def test_a_launcher_runs_under_plain_spark_submit(here):
    submit = Path(pyspark.__file__).parent / "bin" / "spark-submit"
    command = [submit, "--master", "local[1]", "--conf", "spark.ui.enabled=false"]
    command += [ROOT / "jobs" / "grep.py", "--input", "data", "--output", "out"]
    command += ["--pattern", " C ", "--output-format", "text"]
    environment = os.environ | {"SPARK_HOME": str(submit.parents[1])}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    assert [part.read_text() for part in Path("out").glob("*.txt")] == [OPTION[2:]]


@pytest.mark.parametrize("launcher", ["black_scholes.py", "grep.py"])
def test_launchers_check_before_spark_starts(here, launcher):
    command = [sys.executable, ROOT / "jobs" / launcher, "--input", "data", "--output", "old"]
    command += ["--pattern", "x"] * (launcher == "grep.py")
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.endswith("Choose another --output, or pass --overwrite.\n")
