from dataclasses import replace

import numpy as np
import pytest
from bodies import keypoints, walking
from scipy.spatial.transform import Rotation
from studio import CLEAN, FPS, capture, error_mm, film, ring, walk

from kinevox import Frame, KinevoxError, Pipeline, Rig, Settings
from kinevox.core.skeleton import FEET, MIRROR, root
from kinevox.evaluation.synthetic_takes import STANDARD_FAULTS

NOISY = replace(CLEAN, noise_m=0.015)


def tracks(result):
    return [result.joints[result.track == track] for track in np.unique(result.track)]


@pytest.mark.parametrize(("views", "limit_mm"), [(1, 250), (2, 35), (4, 15)])
def test_people_who_cross_keep_their_identities(views, limit_mm):
    people = [walk(70, start=(0.3, -1.2)), walk(70, start=(-0.3, 1.2), heading=np.pi)]
    rig = ring(views)
    found = tracks(capture(rig, film(rig, people, STANDARD_FAULTS)))
    assert len(found) == 2
    for person in people:
        assert min(error_mm(track[-60:], person[-60:]) for track in found) < limit_mm


def test_a_short_gap_is_filled_in_motion_and_marked():
    rig, person = ring(3), walk(50, start=(0, -1))
    filmed = person.copy()
    filmed[20:28] = np.nan
    result = capture(rig, film(rig, [filmed]))
    assert result.frame.tolist() == list(range(50))
    assert set(result.track) == {0}
    assert error_mm(root(result.joints[20:28]), root(person[20:28])) < 30
    assert not result.views[20:28].any()
    assert result.confidence[20:28].max() < 0.1 < result.confidence[19].min()
    assert np.isnan(result.error_px[20:28]).all()


def test_a_longer_absence_keeps_the_identity_and_is_left_open():
    rig, person = ring(3), walk(80, start=(0, -1), speed=0.6)
    person[20:60] = np.nan
    result = capture(rig, film(rig, [person]))
    assert result.frame.tolist() == [*range(20), *range(60, 80)]
    assert set(result.track) == {0}
    assert result.processed_frames.tolist() == list(range(80))


def test_a_cut_starts_tracking_afresh():
    rig = ring(3)
    frames = film(rig, [walk(12, speed=0.1)])
    frames[6:] = [
        replace(frame, number=frame.number + 300, time=frame.time + 10) for frame in frames[6:]
    ]
    assert capture(rig, frames).track.tolist() == [0] * 6 + [1] * 6


def test_something_that_only_one_of_the_watching_cameras_takes_for_a_person_is_nobody():
    rig, false = ring(2), np.full((2, 23, 3), np.nan)
    false[0] = walk(1, start=(1.2, -1))[0]
    result = capture(rig, film(rig, [walk(30, start=(-1, 0), speed=0.3)], false=false))
    assert result.track.tolist() == [0] * 30


def test_a_known_person_is_kept_while_furniture_hides_them_from_one_of_two_cameras():
    rig, person = ring(2), walk(60, start=(0, -1), size=0.7)
    frames = film(rig, [person])
    frames[15:] = [replace(f, sightings=f.sightings[f.sightings.view == 0]) for f in frames[15:]]
    [track] = tracks(capture(rig, frames))
    assert error_mm(track, person) < 70


def test_one_camera_tells_a_child_from_a_distant_adult_by_the_floor():
    rig = ring(1)
    people = [
        walk(40, start=(0, y), speed=0.3, size=size)
        for y, size in ((-1.5, 1), (1, 1.05), (-0.2, 0.6))
    ]
    found = tracks(capture(rig, film(rig, people)))
    assert len(found) == 3
    for person in people:
        assert min(error_mm(track[-20:], person[-20:]) for track in found) < 130


def test_a_track_that_starts_mirrored_does_not_stay_so():
    rig, person = ring(1), walk(45, heading=-1.1, speed=0.5)
    filmed = person.copy()
    filmed[:2] = person[:2, MIRROR]
    [track] = tracks(capture(rig, film(rig, [filmed])))
    assert error_mm(track[-15:], person[-15:]) < 0.6 * error_mm(track[-15:], person[-15:, MIRROR])


def test_the_body_and_smoothing_each_lower_the_error():
    rig, person = ring(3), keypoints(walking(60))
    frames = film(rig, [person], NOISY)
    raw, unsmoothed, default = (
        capture(rig, frames, **s).joints for s in ({"raw": True}, {"smooth": 0}, {})
    )
    assert error_mm(default, person) < 0.85 * error_mm(unsmoothed, person)
    assert error_mm(unsmoothed, person) < 0.85 * error_mm(raw, person)


def test_raw_output_of_a_frame_does_not_depend_on_the_others():
    rig = ring(3)
    frames = film(rig, [walk(10)], NOISY)
    assert (
        capture(rig, frames, raw=True).joints[7] == capture(rig, frames[7:8], raw=True).joints
    ).all()


def test_joints_that_the_skeleton_lacks_are_nan():
    rig = ring(3)
    result = capture(rig, film(rig, [walk(5)], replace(CLEAN, lacks=tuple(FEET))))
    assert np.isnan(result.joints[:, FEET]).all()
    assert not result.confidence[:, FEET].any()
    assert np.isfinite(result.joints[:, :17]).all()


def test_results_are_on_the_calibrations_axes_with_a_transform_to_the_floor():
    rig, person, to_file = ring(3), walk(20, ground=-0.4), np.eye(4)
    to_file[:3, :3] = Rotation.from_euler("x", 90, degrees=True).as_matrix()
    tilted = Rig(tuple(camera.moved(to_file) for camera in rig.cameras), to_file.T)
    result = capture(tilted, film(rig, [person]))
    assert error_mm(result.joints, person @ to_file[:3, :3].T) < 15
    to_upright = result.metadata.rig.to_upright
    assert (result.joints @ to_upright[2, :3] + to_upright[2, 3]).min(1) == pytest.approx(
        0, abs=0.04
    )
    assert np.median(result.error_px) < 2


def test_stepping_gives_filtered_people_at_once():
    rig, person = ring(3), keypoints(walking(50))
    frames, errors = film(rig, [person], NOISY), []
    for smooth in (6, 0):
        pipeline = Pipeline(rig, Settings(smooth=smooth))
        poses = [pipeline.step(frame) for frame in frames]
        assert [[pose.track for pose in frame] for frame in poses] == [[0]] * 50
        errors.append(np.array([pose.joints for [pose] in poses]) - person)
    assert error_mm(errors[0], 0) < 15
    jitter = [error_mm(np.diff(each, 2, axis=0), 0) for each in errors]
    assert jitter[0] < 0.75 * jitter[1]


def test_an_empty_room_gives_an_empty_result():
    rig = ring(2)
    result = capture(rig, film(rig, [np.full((3, 23, 3), np.nan)]))
    assert result.joints.shape == (0, 23, 3)
    assert result.processed_frames.tolist() == [0, 1, 2]


PICTURE = np.zeros((960, 1280, 3), np.uint8)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"images": (PICTURE,)}, "1 images for 2 cameras"),
        ({"images": (None, PICTURE[::2, ::2])}, r"camera cam1 is uint8 \(480, 640, 3\)"),
        ({"images": (PICTURE / 255, None)}, "camera cam0 is float64"),
        ({"sightings": film(ring(3), [walk(1)])[0].sightings}, "a view that the rig lacks"),
        ({"sightings": film(ring(2), [walk(1)] * 1001)[0].sightings}, "the limit is 2000"),
    ],
)
def test_a_frame_that_cannot_be_used_is_explained(content, message):
    with pytest.raises(KinevoxError, match=message):
        Pipeline(ring(2)).step(Frame(0, 0.0, **content))


def test_a_body_joint_that_is_never_seen_is_an_estimate_and_not_nan():
    rig = ring(3)
    result = capture(rig, film(rig, [walk(5)], replace(CLEAN, lacks=(15, *FEET))))
    assert error_mm(result.joints[:, 15], walk(5)[:, 15]) < 120
    assert not result.views[:, 15].any()


def test_one_camera_puts_a_lone_child_right_from_the_first_frame():
    rig, child = ring(1), walk(30, speed=0.4, size=0.6)
    assert error_mm(capture(rig, film(rig, [child])).joints[:3], child[:3]) < 200


def test_a_calibration_that_is_off_by_centimetres_still_gives_one_person():
    rig, person = ring(3), walk(10)
    shifts = [(0, 0.06, 0), (0, -0.06, 0), (0.06, 0, 0)]
    off = Rig(
        tuple(
            replace(c, translation=c.translation + s)
            for c, s in zip(rig.cameras, shifts, strict=True)
        )
    )
    result = capture(off, film(rig, [person]))
    assert error_mm(result.joints, person) < 70
    assert (result.views.max(1) == 3).all()


@pytest.mark.parametrize(
    ("ground", "confidence", "rows"), [(0, 0.4, 10), (2.5, 0.4, 0), (2.5, 0.8, 10)]
)
def test_a_lone_view_off_the_floor_must_be_sure_to_count(ground, confidence, rows):
    rig = ring(1)
    frames = film(
        rig, [walk(10, start=(0, 1), speed=0), walk(10, start=(-8, -6), speed=0, ground=ground)]
    )
    for frame in frames:
        frame.sightings.confidence[1] = confidence
    frames[0] = replace(frames[0], sightings=frames[0].sightings[np.array([0])])
    assert len(capture(rig, frames)) == pytest.approx(10 + rows, abs=1)


def test_a_result_can_be_made_of_the_later_moments_alone():
    rig = ring(3)
    pipeline = Pipeline(rig)
    moments = [pipeline.observe(frame) for frame in film(rig, [walk(9)])]
    assert pipeline.result(moments[4:], FPS).frame.tolist() == [4, 5, 6, 7, 8]
