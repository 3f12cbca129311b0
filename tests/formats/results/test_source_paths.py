import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from results import result_of
from studio import walk

import kinevox
from kinevox.formats.results.source_paths import located_path, stored_path


@pytest.fixture
def disk(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home" / "anna"))
    monkeypatch.setenv("LOGNAME", "anna")
    return tmp_path


@pytest.mark.parametrize(
    ("source", "file", "stored"),
    [
        ("home/anna/lab/take/a.mp4", "home/anna/lab/r.npz", "./take/a.mp4"),
        ("home/anna/take/a.mp4", "home/anna/lab/out/r.npz", "../../take/a.mp4"),
        ("home/anna/lab/anna/a.mp4", "home/anna/lab/r.npz", "./anna/a.mp4"),
        ("home/anna/take/a.mp4", "share/r.npz", "~/take/a.mp4"),
        ("home/anna/take/a.mp4", "r.npz", "~/take/a.mp4"),
        ("media/anna/disk/a.mp4", "home/anna/r.npz", "../../media/$USER/disk/a.mp4"),
    ],
)
def test_a_path_is_stored_without_the_users_name_and_found_again(disk, source, file, stored):
    assert stored_path(str(disk / source), disk / file) == stored
    assert located_path(stored, disk / file) == str(disk / source)


def test_of_someone_elses_home_only_the_end_is_stored(disk):
    source = Path(disk.anchor, "Users", "bob", "take", "a.mp4")
    assert stored_path(str(source), disk / "r.npz") == "(elsewhere)/take/a.mp4"


@pytest.mark.parametrize("label", ["webcam 0", "rtsp://127.0.0.1:8554", "(elsewhere)/take/a.mp4"])
def test_a_label_stays(disk, label):
    assert located_path(stored_path(label, disk / "r.npz"), disk / "r.npz") == label


def test_links_and_dots_lead_to_the_same_file(disk):
    for folder in ("big/take", "big/deep/out", "lab"):
        (disk / folder).mkdir(parents=True)
    (disk / "big/take/a.mp4").touch()
    (disk / "lab/take").symlink_to(disk / "big/take")
    (disk / "lab/out").symlink_to(disk / "big/deep/out")
    assert stored_path(str(disk / "lab/take/a.mp4"), disk / "lab/r.npz") == "./take/a.mp4"
    for source in ("lab/take/a.mp4", "lab/out/../../take/a.mp4"):
        file = disk / "lab/out/r.npz"
        found = located_path(stored_path(str(disk / source), file), file)
        assert Path(found).samefile(disk / "big/take/a.mp4")


def test_a_moved_folder_keeps_its_footage_and_no_file_tells_its_place(disk):
    lab = disk / "home/anna/lab"
    result = result_of([walk(2)], sources={"cam0": str(lab / "take/a.mp4")})
    for name in ("r.npz", "r.json", "r.rrd", "r.glb", "r.svg"):
        kinevox.save(result, lab / name)
        assert b"anna" not in (lab / name).read_bytes().replace(b"\0", b"")
    moved = shutil.move(lab, disk / "moved")
    assert kinevox.load(moved / "r.npz").metadata.sources == {"cam0": str(moved / "take/a.mp4")}


def test_an_absolute_path_of_an_earlier_version_is_read_and_not_passed_on(disk):
    kinevox.save(result_of([walk(2)]), disk / "r.npz")
    arrays, source = dict(np.load(disk / "r.npz")), str(disk / "home/anna/a.mp4")
    about = json.loads(arrays["metadata"].item()) | {"sources": {"cam0": source}}
    np.savez(disk / "old.npz", **arrays | {"metadata": json.dumps(about)})
    old = kinevox.load(disk / "old.npz")
    assert old.metadata.sources == {"cam0": source}
    kinevox.save(old, disk / "r.json")
    assert json.loads((disk / "r.json").read_text())["metadata"]["sources"] == {"cam0": "~/a.mp4"}
