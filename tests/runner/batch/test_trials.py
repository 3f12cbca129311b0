"""One subject's trials: a shared body, and one table."""

import csv
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from bodies import squatting, standing, walking
from results import kinevox_says
from studio import CLEAN, film, ring, write_recording

import kinevox
from kinevox import Rig
from kinevox.body.model import shape_basis
from kinevox.core.camera import aimed_camera
from kinevox.core.skeleton import ANKLES, HIPS, JOINTS, KNEES, root

RIG, NOISY = ring(3), replace(CLEAN, noise_m=0.015)
BUILD = np.tensordot(np.random.default_rng(0).uniform(0.85, 0.95, 14), shape_basis(), 1)


def write_trial(name, motion, rig=RIG, growth=1):
    poses = growth * motion.points(BUILD)[:, :JOINTS] - [0, 0, 0.09 * growth]
    Path(name).mkdir(parents=True, exist_ok=True)
    write_recording(Path(name), rig, film(rig, [poses], NOISY))
    return poses


def legs(joints):
    return np.linalg.norm(np.diff(joints[:, np.array([HIPS, KNEES, ANKLES])], axis=1), axis=-1)[0]


def model(path):
    """Its bodies, joints and markers."""
    tags = ("mass", "mass_center", "translation", "location")
    texts = (each.text for each in ElementTree.parse(path).iter() if each.tag in tags)
    return np.array(" ".join(texts).split(), float)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return partial(kinevox_says, capsys, "run")


def test_trials_share_one_model_and_one_table_and_resume(command):
    write_trial("day/static", standing(10))
    write_trial("day/01", walking(80))
    write_trial("day/squat", squatting(np.sin(np.linspace(0, np.pi, 50)) ** 2))
    Path("day/empty").mkdir()
    inputs = ["day/01", "day/squat", "day/empty"]
    options = ["-o", "out", "-o", ".mot", "--fps", "30", "--table", "day/all.csv"]

    status, said = command(*inputs, *options, "--subject", "day/static")

    assert (status, "3 done, 1 failed" in said) == (1, True), said
    for name in ("01", "squat"):
        assert model(f"out/{name}.osim") == pytest.approx(model("out/static.osim"), 1e-4, 1e-4)
    with Path("day/all.csv").open(encoding="utf-8-sig") as file:
        walk, squat, empty, static = csv.DictReader(file)
    assert [row["trial"] for row in (walk, squat, empty)] == ["'01", "squat", "empty"]
    assert float(walk["left_stride_s"]) == pytest.approx(1.1, abs=0.03)
    assert (squat["squats"], static["squats"], empty["squats"]) == ("1", "0", "")
    assert empty["notes"].startswith("Failed: ")
    assert "No stride was found" in squat["notes"]

    def states():
        takes = [*inputs[:2], "day/static", "day/all.csv"]
        shared = {"subject": "out/static.npz", "table": "day/all.csv"}
        return [report.state for report in kinevox.run_many(takes, "out", fps=30, **shared)]

    assert states() == ["skipped"] * 3
    write_trial("day/static", standing(10), growth=1.02)
    assert states() == ["done"] * 3


def test_a_subject_gives_one_camera_its_scale_and_shows_someone_else(command):
    write_trial("static", standing(10))
    static = kinevox.run("static", output="static.npz")
    side = aimed_camera("side", np.array([0, 4.5, 1.3]), np.array([0, 0, 0.9]), 1.1, (1280, 960))
    poses = write_trial("alone", walking(40), Rig((side,)))
    alone = kinevox.run("alone", subject="static.npz")
    assert legs(alone.joints) == pytest.approx(legs(static.joints), abs=1e-4)
    assert np.linalg.norm(root(alone.joints - poses), axis=1).mean() < 0.15

    write_trial("taller", standing(10), growth=1.15)
    status, said = command("taller", "--subject", "static.npz")
    assert (status, "% larger. It may be someone else" in " ".join(said.split())) == (0, True)


def test_no_trial_runs_without_its_subject(command):
    write_trial("walk", standing(3))
    Path("static").mkdir()
    walk, _ = kinevox.run_many(["walk"], "out", subject="static")
    assert "could not be measured in static" in walk.error
    assert not Path("out/walk.npz").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--subject", "absent"], "absent does not exist"),
        (["--subject", "absent.npz"], "absent.npz"),
        (["--subject", "walk", "--raw"], "Raw joints belong to no body"),
        (["--table", "all.xlsx"], "End all.xlsx in .csv"),
        (["--table", "mine.csv"], "kinevox did not write it"),
        (["--table", "walk.csv", "-o", ".csv"], "is an output of walk"),
    ],
)
def test_mistakes_are_refused_before_any_work(command, options, words):
    write_trial("walk", standing(3))
    Path("mine.csv").write_text("trial,remark\n")
    status, said = command("walk", *options)
    assert (status, words in " ".join(said.split())) == (1, True), said
    assert not Path("walk.npz").exists()


def test_a_takes_own_name_does_not_ask_for_the_plots_library(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    write_trial("two-angles", standing(3))
    assert command("two-angles", "--fps", "30", "-o", ".png")[0] == 0
    assert Path("two-angles.png").exists()


def test_a_takes_own_name_does_not_pick_the_table(command):
    write_trial("normal-gait", standing(10))
    command("normal-gait", "--fps", "30", "-o", "out", "-o", ".csv", "-o", "{name}-com.csv")
    assert Path("out/normal-gait.csv").read_text().startswith("frame,time,track,joint")
    assert "joint" not in Path("out/normal-gait-com.csv").read_text()
