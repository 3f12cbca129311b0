"""The tables of strides and repetitions, and a C3D's events."""

import csv

import ezc3d
import numpy as np
import pytest
from movements import squatting, stepping
from results import kinevox_says, result_of

import kinevox


def exported(capsys, folder, result, name):
    kinevox.save(result, folder / "take.npz")
    for _ in range(2):  # the second replaces the first, as kinevox's own
        code, said = kinevox_says(capsys, "export", folder / "take.npz", folder / name)
        assert code == 0, said
    with (folder / name).open() as file:
        return list(csv.DictReader(file)), " ".join(said.split())


def test_the_stride_table(tmp_path, capsys):
    rows, _ = exported(capsys, tmp_path, result_of([stepping(4)]), "take-gait.csv")
    assert ",".join(rows[0]) == (
        "track,side,strike_s,toe_off_s,stride_s,stride_m,step_m,step_width_m,speed_m_s,"
        "stance_percent"
    )
    assert [row["side"] for row in rows] == ["left", "right", "left", "right", "left"]
    measures = [float(cell) for cell in list(rows[0].values())[2:]]
    assert measures == pytest.approx([0.33, 1.01, 1.1, 1.3, 0.65, 0.21, 1.18, 62], 0.05, 0.02)


def test_what_is_left_out_is_empty_and_the_reason_is_said(tmp_path, capsys):
    result = result_of([squatting([0.4, 0.3])], fps_assumed=True)
    rows, said = exported(capsys, tmp_path, result, "take-repetitions.csv")
    assert [(row["kind"], row["start_s"]) for row in rows] == [("squat", "")] * 2
    assert "only assumed" in said
    rows, said = exported(capsys, tmp_path, result, "take-gait.csv")
    assert rows == []
    assert "No stride was found" in said


def test_a_c3d_has_the_events_on_its_own_clock(tmp_path):
    result = result_of([stepping(4), stepping(4, 1.3)], frames=range(1780, 1900))
    kinevox.save(result, tmp_path / "walk.c3d")
    listed = ezc3d.c3d(str(tmp_path / "walk.c3d"))["parameters"]["EVENT"]
    true = np.sort(kinevox.analyse_gait(result).events, order="time")
    assert [60, 1] @ listed["TIMES"]["value"] == pytest.approx(true["time"], abs=1e-4)
    assert listed["CONTEXTS"]["value"] == [side.title() for side in true["side"]]
    assert listed["SUBJECTS"]["value"] == [f"Track{track}" for track in true["track"]]
    labels = np.where(true["kind"] == "strike", "Foot Strike", "Foot Off")
    assert listed["LABELS"]["value"] == labels.tolist()


def test_a_c3d_says_when_it_has_no_room_for_all_the_events(tmp_path):
    with pytest.warns(UserWarning, match="room for 255 gait events"):
        kinevox.save(result_of([stepping(80)]), tmp_path / "walk.c3d")
    listed = ezc3d.c3d(str(tmp_path / "walk.c3d"))["parameters"]["EVENT"]
    assert len(listed["LABELS"]["value"]) == 255
