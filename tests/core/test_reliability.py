import csv
from dataclasses import replace

import ezc3d
import numpy as np
from bodies import keypoints, walking
from results import result_of
from studio import film, ring, write_recording

import kinevox
from kinevox.core.reliability import doubts, measured
from kinevox.core.skeleton import ANKLES, FEET, KNEES, LEFT_WRIST

LOWER_LEGS = [*KNEES, *ANKLES, *FEET]


def legs_hidden_from(frame):
    """Two people. The second's legs leave the image, and the first's wrist is hidden briefly."""
    result = result_of([keypoints(walking(120))] * 2)
    hidden = (result.track == 1) & (result.frame >= frame) & (result.frame != 100)
    result.views[np.ix_(hidden, LOWER_LEGS)] = 0
    result.views[(result.track == 0) & (np.abs(result.frame - 30) < 5), LEFT_WRIST] = 0
    return result


def test_neither_a_short_occlusion_nor_a_stray_detection_decides_what_is_measured():
    result = legs_hidden_from(60)
    mask = measured(result)
    assert mask[result.track == 0].all()
    own = mask[result.track == 1][:, LOWER_LEGS]
    assert own[:60].all()
    assert not own[70:].any()


def test_angles_of_unseen_limbs_are_empty_and_their_markers_are_modelled(tmp_path):
    result = legs_hidden_from(60)
    kinevox.save(result, tmp_path / "a-angles.csv")
    *_, first, second = csv.DictReader((tmp_path / "a-angles.csv").read_text().splitlines())
    assert all(first.values())
    empty = {name.split("_")[1] for name, cell in second.items() if not cell}
    assert empty == {"hip", "knee", "ankle"}

    kinevox.save(replace(result, sigma_m=np.full(result.views.shape, 0.03)), tmp_path / "a.c3d")
    file = ezc3d.c3d(str(tmp_path / "a.c3d"))
    labels = file["parameters"]["POINT"]["LABELS"]["value"]
    words = np.frombuffer((tmp_path / "a.c3d").read_bytes(), "<f4")
    start = 128 * (int(file["parameters"]["POINT"]["DATA_START"]["value"][0]) - 1)
    residuals = words[start : start + 120 * len(labels) * 4].reshape(120, -1, 4)[..., 3]
    assert residuals[[0, -1], labels.index("Track1:LKnee")].tolist() == [30, 0]


def test_doubtful_stretches_are_named_however_the_rows_are_divided():
    result = legs_hidden_from(60)
    sigma = np.full(result.views.shape, 0.05)
    sigma[(result.track == 0) & (result.frame < 10)] = 0.2
    columns = {key: getattr(result, key) for key in ("frame", "time", "track", "views")}
    columns["sigma_m"] = sigma
    said = doubts([columns])
    assert said.endswith("track 0's legs in frames 0 to 9; track 1's legs in frames 60 to 119.")
    pieces = [{key: rows[at : at + 7] for key, rows in columns.items()} for at in range(0, 240, 7)]
    assert doubts(pieces) == said
    assert not doubts([{key: rows[40:100] for key, rows in columns.items()}])


def test_a_run_names_the_frames_in_which_no_camera_saw_the_legs(tmp_path):
    rig = ring(3)
    frames = film(rig, [keypoints(walking(60))])
    for frame in frames[30:]:
        frame.sightings.confidence[:, LOWER_LEGS] = 0
    notes = kinevox.run(write_recording(tmp_path / "take", rig, frames)).metadata.notes
    assert notes[-1].endswith("not to be trusted: track 0's legs in frames 30 to 59.")
