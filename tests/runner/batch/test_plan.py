from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from session import write_takes

from kinevox import KinevoxError
from kinevox.api import Opener, Take
from kinevox.runner.batch.inputs import folded, names_for
from kinevox.runner.batch.plan import plan


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def outputs(inputs, asked=(), **options):
    takes = plan([*map(Path, inputs)], asked, Take(Opener(Path(), **options), ()))
    return [[path.as_posix() for path in take.outputs] for take in takes]


def photos(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(name, np.zeros((8, 8, 3), np.uint8))
    return names


@pytest.mark.parametrize(
    ("asked", "first"),
    [
        ([], ["a.1.npz"]),
        (["out"], ["out/a.1.npz"]),
        (["out.v2/"], ["out.v2/a.1.npz"]),
        ([".csv"], ["a.1.npz", "a.1.csv"]),
        (["out/.csv"], ["out/a.1.npz", "out/a.1.csv"]),
        (
            [".csv", "out", "{name}-angles.csv"],
            ["out/a.1.npz", "out/a.1.csv", "out/a.1-angles.csv"],
        ),
        (["out/{name}/pose.csv"], ["out/a.1/pose.npz", "out/a.1/pose.csv"]),
        (["{name}-{x}.NPZ"], ["a.1-{x}.NPZ"]),
    ],
)
def test_outputs_are_named_after_their_take_and_always_hold_a_result(asked, first):
    assert outputs(["day/a.1", "day/b"], asked)[0] == first


def test_one_take_gets_just_what_is_asked_for_and_a_picked_take_its_own_name():
    assert outputs(["day/a"], ["x.csv", ".json"]) == [["x.csv", "a.json"]]
    assert outputs(["day"], ["out"], take="Walk 2") == [["out/day-walk-2.npz"]]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (["all.npz"], r"is one file, but there are several takes.*all-\{name\}.npz"),
        (["npz", "c3d"], "both stand for a folder"),
        ([".txt"], "no known extension"),
    ],
)
def test_outputs_that_fit_no_take_are_refused_once(asked, message):
    with pytest.raises(KinevoxError, match=message):
        outputs(["a", "b"], asked)


def test_namesakes_are_told_apart_and_a_take_given_twice_runs_once():
    inputs = [
        "x/mon/walk",
        "x/tue/Walk",
        "x/mon/run",
        "x/mon/../mon/run",
        *photos("a.jpg", "a.png"),
    ]
    names = ["mon-walk", "tue-Walk", "run", "a-jpg", "a-png"]
    assert outputs(inputs) == [[f"{name}.npz"] for name in names]


@given(
    st.sets(st.lists(st.sampled_from(["a", "A", "a-a", "a-1"]), min_size=1, max_size=3).map(tuple))
)
def test_no_two_takes_ever_share_a_name(parts):
    names = names_for([Path("nowhere", *each) for each in sorted(parts)])
    assert len(set(map(folded, names))) == len(parts)


def test_a_wildcard_may_catch_the_calibration_and_earlier_results(here):
    write_takes(here, ["a", "b"])
    photos("p.jpg", "p-preview.jpg", "p-2-preview.jpg", "calibration/board.png")
    Path("out").mkdir()
    Path("out/a.npz").touch()
    for name in ("a.npz", "a.c3d", "a.mp4", "p.sightings"):
        Path(name).touch()
    assert outputs(sorted(Path().iterdir()), ["out"]) == [[f"out/{n}.npz"] for n in "abp"]
    assert outputs(["a", "b"], ["a"]) == [["a/a.npz"], ["a/b.npz"]]


def test_an_output_never_lands_on_another_take():
    with pytest.raises(KinevoxError, match=r"belongs to the take a2\.png"):
        outputs(photos("a.png", "a2.png"), ["{name}2.png"])


@pytest.mark.parametrize("names", [("cam01.jpg", "cam02.jpg"), ("run_CamA.jpg", "run_CamB.jpg")])
def test_the_cameras_of_one_take_are_not_run_as_several(names):
    with pytest.raises(KinevoxError, match=r"cameras of one take.*give their folder"):
        outputs(photos(*names))


def test_takes_of_one_camera_are_several():
    assert len(outputs(photos("cam1_walk.jpg", "cam1_run.jpg", "x/cam2_run.jpg", "camel.jpg"))) == 4
