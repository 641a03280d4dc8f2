import json
from pathlib import Path

import msgspec
import pytest

from pyspark_energy import EnergyError
from pyspark_energy.capping.profile import curves_for, load_profile, read_profile, update_profile

STORED = Path(__file__).parents[1] / "stored/capping-profile-format-1.json"


def test_format_1_is_read():
    cpu, gpu = read_profile(STORED)
    assert (cpu.model, cpu.shape, cpu.points[2].time_ratio) == ("1 x Some CPU", None, 1.27)
    assert 79.99 < cpu.highest_unsafe_w() < 80
    assert gpu.highest_unsafe_w() == 108.25


def test_a_file_saved_by_a_windows_editor_reads_the_same(tmp_path):
    path = tmp_path / "profile.json"
    path.write_bytes(STORED.read_text().replace("\n", "\r\n").encode("utf-16"))
    assert read_profile(path) == read_profile(STORED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 2, "other": []}', "format 2.*upgrade"),
        ('{"applications": []}', "not a capping profile"),
        ("notes", "not a capping profile"),
        (STORED.read_text().replace("1.27", "-1"), "time_ratio"),
    ],
)
def test_a_file_that_cannot_be_read_is_never_overwritten(tmp_path, text, message):
    path = tmp_path / "profile.json"
    path.write_text(text)
    with pytest.raises(EnergyError, match=message):
        update_profile(path, read_profile(STORED))
    assert path.read_text() == text


def test_an_update_replaces_its_own_curves_and_keeps_the_rest(tmp_path):
    path = tmp_path / "profile.json"
    cpu, gpu = read_profile(STORED)
    update_profile(path, [cpu, gpu])
    newer = msgspec.structs.replace(gpu, uncapped_w=240)
    update_profile(path, [newer])
    assert read_profile(path) == [cpu, newer]
    assert json.loads(path.read_text())["format"] == 1
    assert list(tmp_path.iterdir()) == [path]


def test_old_learned_curves_lapse_but_inspection_runs_stay(tmp_path):
    path = tmp_path / "profile.json"
    cpu, gpu = read_profile(STORED)
    update_profile(path, [cpu, *(msgspec.structs.replace(gpu, shape=str(n)) for n in range(600))])
    kept = read_profile(path)
    assert (len(kept), kept[0], kept[-1].shape) == (513, cpu, "599")


def test_a_shape_gets_its_own_curves_before_inspection_runs_and_no_others():
    cpu, gpu = read_profile(STORED)
    assert curves_for([cpu, gpu], gpu.shape) == [gpu, cpu]
    assert curves_for([cpu, gpu], "another") == [cpu]


def test_an_empty_file_is_an_empty_profile(tmp_path):
    (tmp_path / "profile.json").touch()
    assert read_profile(tmp_path / "profile.json") == []


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(EnergyError, match="no folder .*absent"):
        update_profile(tmp_path / "absent/profile.json", [])


def test_an_update_finds_the_home_folder_and_keeps_the_files_mode(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    cpu, gpu = read_profile(STORED)
    update_profile("~/profile.json", [cpu])
    (tmp_path / "profile.json").chmod(0o660)
    update_profile("~/profile.json", [gpu])
    assert read_profile(tmp_path / "profile.json") == [cpu, gpu]
    assert (tmp_path / "profile.json").stat().st_mode & 0o777 == 0o660


def test_stored_task_times_open_and_outlive_a_new_curve(tmp_path):
    (path := tmp_path / "caps.json").write_text(
        '{"format": 1, "curves": [], "stages": [{"shape": "save at job.py:9 #0123456789ab",'
        ' "model": "1 x Some CPU", "uncapped_w": 131.5,'
        ' "seconds": [2.5, 0.75], "sizes": [90, 20]}]}'
    )
    update_profile(path, [])
    [stage] = load_profile(path).stages
    assert (stage.uncapped_w, stage.seconds, stage.sizes) == (131.5, (2.5, 0.75), (90, 20))
    update_profile(path, [], {stage.shape: None})
    assert not load_profile(path).stages
