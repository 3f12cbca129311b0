"""The tables of gait, repetitions and the centre of mass, and a C3D's events."""

import csv

import ezc3d
import numpy as np
import pytest
from bodies import walking
from movements import jumping, squatting, stepping
from results import Body, kinevox_says, result_of, result_with

import kinevox
from kinevox.body.model import NEUTRAL
from kinevox.core.skeleton import KNEES, LEFT_WRIST
from kinevox.formats.exports.overwriting import require_replaceable
from kinevox.formats.exports.trials import write_trials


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


def test_cycles_have_each_strides_own_leg_from_strike_to_strike(tmp_path, capsys):
    result = result_with([Body(NEUTRAL, walking(120, left_knee=2 / 3))])
    result.contact[:], result.views[:, LEFT_WRIST] = 0, 0
    rows, said = exported(capsys, tmp_path, result, "take-cycles.csv")
    strides = kinevox.analyse_gait(result).strides
    assert [(row["stride"], row["side"]) for row in rows if row["percent"] == "100"] == [
        (str(number), side) for number, side in enumerate(strides["side"])
    ]
    for side, peak in (("left", 41), ("right", 61)):
        own = [row for row in rows if row["side"] == side]
        bent = max(own, key=lambda row: float(row["knee_flexion"]))
        assert float(bent["knee_flexion"]) == pytest.approx(peak, abs=2)
        assert int(bent["percent"]) == pytest.approx(73, abs=4)
        assert {row["elbow_flexion"] == "" for row in own} == {side == "left"}
    assert "not seen: shoulder_rotation, elbow_flexion." in said


def test_the_summary_has_each_persons_means_and_symmetry(tmp_path, capsys):
    moves = np.vstack([squatting([0.4, 0.3], back_m=0), jumping(0.3)])
    result = result_of([stepping(7, limp_m=0.065), moves])
    (walker, jumper), _ = exported(capsys, tmp_path, result, "take-summary.csv")
    for row, true in (
        (walker, {"cadence_steps_min": 109, "left_step_m": 0.715}),
        (jumper, {"strides": 0, "squats": 2, "squat_height_m": 0.35, "jump_height_m": 0.3}),
    ):
        assert {name: float(row[name]) for name in true} == pytest.approx(true, rel=0.05)
    assert float(walker["symmetry_step_m"]) == pytest.approx(20, abs=1)
    assert walker["jump_height_m"] == jumper["speed_m_s"] == ""


def test_the_centre_of_mass_is_upright_and_empty_without_the_legs(tmp_path, capsys):
    joints = jumping(0.3)
    result = result_of([joints])
    result.views[60:, KNEES] = 0
    rows, said = exported(capsys, tmp_path, result, "take-com.csv")
    found = [[float(row[axis]) for axis in "xyz"] for row in rows[:60]]
    assert found == pytest.approx(kinevox.centre_of_mass(joints[:60]), abs=1e-4)
    assert rows[-1]["z"] == ""
    assert "rows are empty, as a limb was not seen" in said


def test_trials_names_stay_text_and_the_table_is_known_as_ones_own(tmp_path):
    plain = ["walk 1", 'a "b", c', "März-Lauf", "marching", "歩行"]
    others = ["=1+1", "+a", "-2", "@b", "\t=c", "007", "1-2", "1e5", "SEPT1", "mar 3", "TRUE"]
    path, walk = tmp_path / "trials.csv", result_of([stepping(4)])
    write_trials([("a\nb", walk), *((name, "=No.") for name in plain + others)], path)
    with path.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["trial"] for row in rows] == ["a b", *plain, *(f"'{name}" for name in others)]
    assert (rows[0]["strides"], rows[1]["strides"], rows[1]["notes"]) == ("5", "", "Failed: =No.")
    require_replaceable(path, overwrite=False)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    with pytest.raises(kinevox.KinevoxError, match="has been changed"):
        require_replaceable(path, overwrite=False)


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
