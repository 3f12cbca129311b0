"""Hands on their way through files and edits."""

import json
from dataclasses import replace

import numpy as np
import pytest
from fingers import with_hands
from results import dancer, result_with

import kinevox
from kinevox.core.skeleton import WRISTS
from kinevox.formats.exports.json import write_json
from kinevox.formats.results.npz import read_npz, write_npz

BARE = result_with([dancer(60), dancer(60, 1)])
RESULT = with_hands(BARE)
RESULT.hands[20:40, 1] = np.nan


@pytest.mark.parametrize("mapped", [False, True])
def test_hands_are_stored_only_if_the_result_has_them(tmp_path, mapped):
    write_npz(RESULT, tmp_path / "hands.npz")
    write_npz(BARE, tmp_path / "bare.npz")
    hands = read_npz(tmp_path / "hands.npz", mapped=mapped).hands
    assert hands.dtype == np.load(tmp_path / "hands.npz")["hands"].dtype == np.float32
    assert np.array_equal(hands, RESULT.hands, equal_nan=True)
    assert "hands" not in np.load(tmp_path / "bare.npz")
    assert read_npz(tmp_path / "bare.npz", mapped=mapped).hands is None


def test_fingers_keep_their_shape_on_a_maps_grid(tmp_path):
    shift = np.array([5e5, 6e6, 0])
    far = replace(RESULT, joints=RESULT.joints + shift, hands=RESULT.hands + shift)
    write_npz(far, tmp_path / "far.npz")
    assert np.array_equal(read_npz(tmp_path / "far.npz").hands, far.hands, equal_nan=True)


@pytest.mark.parametrize(
    "edit",
    [
        lambda result: kinevox.trim(result, 5, 50),
        kinevox.in_place,
        lambda result: kinevox.resample(result, 100),
        lambda result: kinevox.resample(result, 24),
    ],
)
def test_edits_keep_the_fingers_on_the_hand(edit):
    edited = edit(RESULT)
    unseen = np.isnan(edited.hands).any((2, 3))
    assert not unseen[:, 0].any()
    assert np.array_equal(unseen[:, 1], (edited.time > 9.01 / 30) & (edited.time < 19.99 / 30))
    assert np.abs(edited.hands[:, :, 0] - edited.joints[:, WRISTS])[~unseen].max() < 1e-5
    assert np.nanmean(np.abs(edited.hands - with_hands(edited).hands)) < 0.001


def test_json_names_the_points_and_has_null_where_unseen(tmp_path):
    write_json(RESULT, tmp_path / "hands.json")
    written = json.loads((tmp_path / "hands.json").read_text())
    left, right = written["frames"][10]["people"][0]["hands"]
    assert written["hand_point_names"][8] == "index_tip"
    assert np.allclose(left, RESULT.hands[20, 0])
    assert right[0] == [None] * 3
