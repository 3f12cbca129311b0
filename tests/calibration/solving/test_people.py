import re
from dataclasses import replace

import numpy as np
import pytest
from mishaps import with_camera
from rig_scores import score_rig
from studio import FPS, film, ring, walk
from uncalibrated import ROUGH, SIZE, on_the_spot, opened, wander, write_views

import kinevox
from kinevox.calibration import solving
from kinevox.calibration.solving.schedule import Budget, plan_schedule
from kinevox.core.camera import aimed_camera
from kinevox.core.rig import Rig
from kinevox.core.skeleton import MIRROR, body_size


def refusal(folder):
    with pytest.raises(solving.NotCalibrated) as raised:
        solving.calibrate(opened(folder))
    return raised.value


def spliced(frames, view, others):
    """The frames, with one view's sightings taken from other frames."""
    return [
        replace(a, sightings=kinevox.Sightings.join([own[own.view != view], new[new.view == view]]))
        for a, b in zip(frames, others, strict=True)
        for own, new in [(a.sightings, b.sightings)]
    ]


def test_unlike_cameras_started_by_hand_with_an_adult_and_a_child(tmp_path):
    places = [(5, 0, 2.4), (-1, 4, 1.2), (-4, -5, 3)]
    rig = Rig(
        tuple(
            aimed_camera(f"cam{view}", np.array(place), np.array([0, 0.3 * view, 1]), angle, SIZE)
            for view, (place, angle) in enumerate(zip(places, (0.9, 1.2, 0.7), strict=True))
        )
    )
    people = [wander(330, 0, (-0.8, 0), size=1.1), wander(330, 1, (1, 0.5), size=0.7)]
    folder = write_views(tmp_path / "take", rig, film(rig, people, ROUGH), [40, 130, 0])
    height = 1.72 * body_size(people[0]).mean()
    found = solving.calibrate(opened(folder, lenses=False), height=height)
    score = score_rig(found.rig, rig)
    assert score.centre_mm < 100 and score.focal_error < 0.06
    assert abs(score.scale_error) < 0.03 and score.tilt_degrees < 1.5
    assert abs(score.alignment.translation[2]) < 0.06  # the floor
    assert FPS * np.array(found.offsets) == pytest.approx([0, 90, -40], abs=0.2)
    assert f"tallest person being {height:g} m" in found.quality.describe()
    assert "px tall" not in found.quality.describe()


def test_the_report_says_where_people_are_too_small_for_a_precise_rig(tmp_path):
    near, far = ring(2).cameras
    rig = Rig((near, far.resized((320, 240), 0.25, 0.25)))
    folder = write_views(tmp_path / "take", rig, film(rig, [wander(120, 2)], ROUGH))
    caveat = solving.calibrate(opened(folder)).quality.caveats[-1]
    tall_px = re.match(r"People are as little as (\d+) px tall in camera cam1\.", caveat)[1]
    assert int(tall_px) == pytest.approx(1.72 * rig.cameras[1].matrix[0, 0] / 5.2, rel=0.15)


def test_two_cameras_that_face_each_other_one_on_its_side(tmp_path):
    first, _, second, _ = ring(4).cameras
    rig = Rig((first, second.rotated(1)))
    folder = write_views(tmp_path / "take", rig, film(rig, [wander(200, 2)], ROUGH), [0, 9])
    found = solving.calibrate(opened(folder))
    score = score_rig(found.rig, rig)
    assert score.centre_mm < 50 and score.tilt_degrees < 2
    assert FPS * found.offsets[1] == pytest.approx(9, abs=0.2)


def test_a_known_rig_gives_the_offsets_even_of_a_steady_walk_and_keeps_those_it_had(tmp_path):
    rig = ring(3)
    frames = film(rig, [walk(170, start=(0, -2.5))], ROUGH)
    folder = write_views(tmp_path / "take", rig, frames, [0, 34, 11])
    recording = kinevox.open_recording(
        folder, calibration=tmp_path / "lenses.toml", offsets={"cam1": 0.5}
    )
    assert FPS * np.array(solving.find_offsets(recording)) == pytest.approx([0, 34, 11], abs=0.2)


def test_a_treadmill_leaves_the_offset_open_unless_the_files_start_and_end_together(tmp_path):
    rig = ring(3)
    frames = film(rig, [on_the_spot(150)])
    assert "fit equally well" in str(
        refusal(write_views(tmp_path / "late", rig, frames, [0, 8, 3]))
    )
    found = solving.calibrate(opened(write_views(tmp_path / "together", rig, frames)))
    assert found.offsets == (0, 0, 0) and score_rig(found.rig, rig).centre_mm < 50
    assert "(assumed)" in found.quality.describe()


def test_someone_who_stands_still_is_refused(tmp_path):
    rig = ring(3)
    folder = write_views(tmp_path / "take", rig, film(rig, [walk(90, speed=0)], ROUGH))
    assert "too little movement" in str(refusal(folder))


@pytest.mark.parametrize("fault", ["blind", "another take", "mirrored", "moved"])
def test_the_camera_at_fault_is_named(tmp_path, fault):
    rig, person = ring(3), wander(180, 3)
    frames = film(rig, [person], ROUGH)
    if fault == "blind":
        others = [*frames[:3], *film(rig, [np.nan * person[3:]])]
    elif fault == "another take":
        others = film(rig, [wander(180, 4)], ROUGH)
    elif fault == "mirrored":
        others = [
            replace(
                f,
                sightings=replace(
                    s,
                    keypoints=s.keypoints[:, MIRROR] * [-1, 1] + [SIZE[0], 0],
                    confidence=s.confidence[:, MIRROR],
                ),
            )
            for f in frames
            for s in [f.sightings]
        ]
    else:
        others = [*frames[:110], *film(rig, [person[110:] + np.array([0, 0, 0.3])], ROUGH)]
    error = refusal(write_views(tmp_path / "take", rig, spliced(frames, 1, others)))
    cause = {"blind": "nobody is seen", "moved": "only a part of the take"}
    assert error.cameras == ("cam1",) and cause.get(fault, "too little of what is seen") in str(
        error
    )


def test_a_long_recording_is_sampled_where_the_sound_says_that_the_views_overlap(tmp_path):
    rig = ring(2)
    frame = film(rig, [walk(1)])[0]
    recording = opened(write_views(tmp_path / "take", rig, [frame] * 3000))
    sample = plan_schedule(recording, (None, None), np.array([0, 2.0]), Budget(90, 180))
    looked = [[], []]
    for _, frame, views in sample.frames(lambda *_: None):
        for view in views:
            looked[view].append(frame.number)
    assert len(looked[0]) == 180 and looked[0][0] < 400 and looked[0][-1] > 2600
    assert [number + 2 * FPS for number in looked[1]] == looked[0]


@pytest.mark.parametrize(("view_angle", "terms"), [(1.2, [0, 0, 0, 0]), (0.9, [-0.4, 0.2, 0, 0])])
def test_the_distortion_of_wide_lenses_is_found(tmp_path, view_angle, terms):
    target = np.array([0, 0, 1.0])
    pinholes = [
        aimed_camera(c.name, c.centre, target, view_angle, SIZE) for c in ring(3, 4).cameras
    ]
    rig = Rig(tuple(replace(c, distortion=np.array(terms, float), fisheye=True) for c in pinholes))
    people = [wander(130, 5, (-0.6, 0), reach=1.6), wander(130, 6, (0.8, 0.4), reach=1.6)]
    folder = write_views(tmp_path / "take", rig, film(rig, people, ROUGH))
    found = solving.calibrate(opened(folder, lenses=False))
    found.save(tmp_path / "found.toml")
    saved = kinevox.open_recording(folder, calibration=tmp_path / "found.toml").rig
    for own, true in zip(saved.cameras, rig.cameras, strict=True):
        pixels = np.linspace([200, 480], [1080, 480])
        angles = (np.arccos(c.directions(pixels) @ c.rotation[2]) for c in (own, true))
        assert own.fisheye and np.degrees(np.abs(np.subtract(*angles))).max() < 1.5
    assert score_rig(saved, rig).centre_mm < 60 and not found.quality.warning


def test_pinholes_stay_pinholes_and_an_image_cropped_off_centre_makes_a_poor_calibration(tmp_path):
    rig, person = ring(2), wander(120, 7, reach=2)
    off_centre = np.array([[0, 0, 250], [0, 0, 150], [0, 0, 0]])
    cropped = with_camera(rig, 1, lambda camera: replace(camera, matrix=camera.matrix + off_centre))
    sound, poor = (
        solving.calibrate(opened(write_views(tmp_path / name, rig, frames), lenses=False))
        for name, own in (("sound", rig), ("poor", cropped))
        for frames in [film(own, [person], ROUGH)]
    )
    assert not any(camera.distortion.any() for camera in sound.rig.cameras)
    assert sound.quality.joint_error_m < 0.015 and not sound.quality.warning
    assert "This calibration is poor" in poor.quality.describe()
