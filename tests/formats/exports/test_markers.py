"""C3D and TRC. The C3D files are read by another library than the one that wrote them."""

from contextlib import nullcontext
from dataclasses import replace

import c3d
import numpy as np
import pytest
from bodies import standing
from results import Body, away, dancer, result_of, result_with, without
from studio import walk

from kinevox import KinevoxError, save
from kinevox.body.model import NEUTRAL
from kinevox.core.skeleton import FEET

pytestmark = pytest.mark.filterwarnings("ignore:No analog data")

FIRST, SECOND = away(walk(20), slice(8, 12)), away(walk(20, (2, 0), 1.0), slice(0, 6))


def read_c3d(path):
    """Its POINT parameters, its frame numbers and its markers."""
    content = pytest.importorskip("ezc3d", reason="it has no wheel here").c3d(str(path))
    point, first = content["parameters"]["POINT"], content["header"]["points"]["first_frame"]
    labels = [
        label for name in point if name.startswith("LABELS") for label in point[name]["value"]
    ]
    positions = content["data"]["points"][:3].transpose(1, 2, 0)
    numbers = range(first + 1, first + 1 + positions.shape[1])
    return point, numbers, dict(zip(labels, positions, strict=True))


def read_trc(path):
    lines = [line.split("\t") for line in path.read_text().splitlines()]
    table = np.array(lines[6:], float)
    positions = table[:, 2:].reshape(len(table), -1, 3).swapaxes(0, 1)
    about = dict(zip(lines[1], lines[2], strict=True))
    return about, table[:, :2], dict(zip(lines[3][2:-1:3], positions, strict=True))


def test_c3d_has_everyone_on_one_clock_in_millimetres_with_z_up_and_gaps(tmp_path):
    save(result_of([FIRST, SECOND], range(100, 120)), tmp_path / "é歩.C3D")
    point, numbers, markers = read_c3d((tmp_path / "é歩.C3D").replace(tmp_path / "a.c3d"))
    assert (point["RATE"]["value"][0], numbers) == (30, range(101, 121))
    assert point["UNITS"]["value"] == ["mm"]
    np.testing.assert_allclose(markers["Track0:RWrist"], 1000 * FIRST[:, 10], atol=0.01)
    np.testing.assert_allclose(markers["Track1:LSmallToe"], 1000 * SECOND[:, 18], atol=0.01)
    np.testing.assert_allclose(markers["Track1:Hip"], 1000 * SECOND[:, 11:13].mean(1), atol=0.01)


def test_c3d_holds_more_frames_than_its_header_can_count(tmp_path):
    person = np.full((70_000, 23, 3), np.nan, np.float32)
    person[[0, -1], 0] = 1
    save(result_of([person]), tmp_path / "long.c3d")
    with (tmp_path / "long.c3d").open("rb") as file:
        assert c3d.Reader(file).frame_count == 70_000
    np.testing.assert_allclose(read_c3d(tmp_path / "long.c3d")[2]["Nose"][69_999], 1000, atol=0.01)


@pytest.mark.parametrize(("people", "each"), [(11, 58), (90, 58), (200, 26)])
def test_c3d_holds_more_labels_than_one_parameter_can(tmp_path, people, each):
    body = Body(NEUTRAL, standing(2))
    result = result_with([body] * people, [body.joints + n / 10 for n in range(people)])
    result.track[:] += 100_000
    with nullcontext() if each == 58 else pytest.warns(UserWarning, match="no virtual markers"):
        save(result, tmp_path / "crowd.c3d")
    markers = read_c3d(tmp_path / "crowd.c3d")[2]
    assert len(markers) == each * people
    assert list(markers)[26 * people - 1] == f"Track{99_999 + people}:CHip"
    last = 1000 * (body.joints[:, 22] + (people - 1) / 10)
    np.testing.assert_allclose(markers[f"Track{99_999 + people}:RHeel"], last, atol=0.01)


def test_c3d_refuses_more_people_than_it_can_label(tmp_path):
    with pytest.raises(KinevoxError, match=r"201 people.*--track"):
        save(result_of([walk(1)] * 201), tmp_path / "crowd.c3d")
    assert not list(tmp_path.iterdir())


def test_trc_ends_its_row_of_names_as_pose2sim_needs_to_add_markers(tmp_path):
    save(result_of([walk(2)]), tmp_path / "a.trc")
    assert (tmp_path / "a.trc").read_text().splitlines()[3].endswith("\tSXS\t\t\t")


def test_trc_has_a_file_for_each_person_on_the_same_clock_with_y_up(tmp_path):
    save(result_of([SECOND, FIRST], range(100, 120)), tmp_path / "a.trc")
    for name, person, start in [("a.trc", FIRST, 0), ("a_track0.trc", SECOND, 6)]:
        about, clock, markers = read_trc(tmp_path / name)
        frames, person = np.arange(100 + start, 120), person[start:, :, [1, 2, 0]]
        assert (about["Units"], about["DataRate"], about["NumMarkers"]) == ("m", "30", "58")
        assert int(about["NumFrames"]) == len(frames)
        np.testing.assert_allclose(clock, np.column_stack([frames, frames / 30]), atol=1e-6)
        np.testing.assert_allclose(markers["RHeel"], person[:, 22], atol=2e-6)
        np.testing.assert_allclose(markers["CHip"], person[:, 11:13].mean(1), atol=2e-6)
        np.testing.assert_allclose(markers["Neck"], person[:, 5:7].mean(1), atol=2e-6)


def test_a_trcs_gap_may_outlast_a_chunk_of_rows(tmp_path):
    body = dancer(2100)
    save(result_with([body], [away(body.joints, slice(5, 2095))]), tmp_path / "a.trc")
    heel = read_trc(tmp_path / "a.trc")[2]["RHeel"]
    np.testing.assert_allclose(heel, away(body.joints[:, 22, [1, 2, 0]], slice(5, 2095)), atol=1e-4)


def test_joints_that_the_input_lacks_have_no_marker(tmp_path):
    for name, read in [("a.trc", read_trc), ("a.c3d", read_c3d)]:
        save(result_of([without(walk(3), FEET)]), tmp_path / name)
        markers = read(tmp_path / name)[2]
        assert list(markers)[18:21] == ["RAnkle", "CHip", "LASI"]
        assert not {"LSmallToe", "RFM5"} & set(markers)
        assert np.isfinite(list(markers.values())).all()


def test_small_toes_that_the_detector_lacks_are_the_bodys_and_follow_the_joints(tmp_path):
    body = dancer(20)
    for name in ("a.trc", "a.c3d"):
        save(result_with([body], [without(body.joints, [18, 21])]), tmp_path / name)
    trc, c3d = read_trc(tmp_path / "a.trc")[2], read_c3d(tmp_path / "a.c3d")[2]
    assert list(trc) == list(c3d)
    assert list(trc)[23:26] == ["CHip", "LSmallToe", "RSmallToe"]
    for name, joint in [("LSmallToe", 18), ("RSmallToe", 21)]:
        np.testing.assert_allclose(trc[name], body.joints[:, joint, [1, 2, 0]], atol=1e-4)
        np.testing.assert_allclose(c3d[name], 1000 * body.joints[:, joint], atol=0.1)


def test_virtual_markers_lie_on_their_own_side_of_their_joints(tmp_path):
    save(result_with([Body(NEUTRAL, standing(1))]), tmp_path / "a.c3d")
    at = {name: own[0] for name, own in read_c3d(tmp_path / "a.c3d")[2].items()}
    pairs = {"Knee": ("LFC", "MFC"), "Ankle": ("LMAL", "MMAL"), "Elbow": ("LEL", "MEL")}
    for side, outward in (("L", 1), ("R", -1)):
        for joint, names in pairs.items():
            lateral, medial = (at[side + name] for name in names)
            np.testing.assert_allclose((lateral + medial) / 2, at[side + joint], atol=0.1)
            assert 60 < outward * (lateral - medial)[1] < 120
        assert at[f"{side}PSI"][0] < at[f"{side}Hip"][0] < at[f"{side}ASI"][0]
    assert at["CV7"][0] < at["Neck"][0] < at["SJN"][0]


def test_a_trc_files_own_name_is_no_formula(tmp_path):
    save(result_of([walk(2)]), tmp_path / "=1+1.trc")
    assert "=" not in (tmp_path / "=1+1.trc").read_text()


def test_every_fifth_frame_makes_a_slower_clock_without_gaps(tmp_path):
    result = result_of([walk(4)], [10, 15, 20, 25])
    save(result, tmp_path / "a.c3d")
    save(result, tmp_path / "a.trc")
    point, _, markers = read_c3d(tmp_path / "a.c3d")
    assert (point["RATE"]["value"][0], np.isfinite(markers["Nose"]).sum()) == (6, 12)
    assert read_trc(tmp_path / "a.trc")[1][-1] == pytest.approx([25, 25 / 30], abs=1e-6)


SHOTS = [away(walk(6), slice(3, 6)), away(walk(6), slice(0, 3))]


def test_a_cut_keeps_its_length(tmp_path):
    save(result_of(SHOTS, [0, 1, 2, 500, 501, 502]), tmp_path / "a.c3d")
    seen = np.isfinite(read_c3d(tmp_path / "a.c3d")[2]["Track1:Nose"]).all(1)
    assert np.flatnonzero(seen).tolist() == [500, 501, 502]


def test_a_huge_jump_makes_no_huge_file(tmp_path):
    result = result_of(SHOTS, [0, 1, 2, 10**12, 10**12 + 1, 10**12 + 2])
    for suffix in (".c3d", ".bvh", ".glb"):
        with pytest.warns(UserWarning, match="last one frame each"):
            save(result, tmp_path / f"a{suffix}")
    for name in ("a.trc", "a.csv", "a.json", "a.rrd", "a.mp4"):
        save(result, tmp_path / name)
    assert max(file.stat().st_size for file in tmp_path.iterdir()) < 1e6
    seen = np.isfinite(read_c3d(tmp_path / "a.c3d")[2]["Track1:Nose"]).all(1)
    assert np.flatnonzero(seen).tolist() == [4, 5, 6]
    assert read_trc(tmp_path / "a_track1.trc")[1][0, 0] == 10**12


def test_a_long_stream_of_passers_by_is_refused_where_each_needs_every_frame(tmp_path):
    result = result_of([walk(500)])
    result.track[:] = np.arange(500)
    with pytest.raises(KinevoxError, match=r"500 people in 9,000 frames.*--track"):
        save(replace(result, processed_frames=np.arange(9000)), tmp_path / "a.c3d")
    assert not list(tmp_path.iterdir())
