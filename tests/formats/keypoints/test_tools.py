from functools import partial

import numpy as np
import pytest
import tool_files as tools

from kinevox.core.errors import KinevoxError
from kinevox.core.skeleton import COCO_JOINTS, JOINT_NAMES, LEFT_SHOULDER
from kinevox.formats.recording import open_recording


def people_of(studio, skeleton, *shifts):
    return np.reshape([studio.person(skeleton, shift) for shift in shifts], (len(shifts), -1, 3))


def first_person(studio, **options):
    studio.calibration("cam1")
    return next(open_recording(studio.folder, **options).frames()).sightings.keypoints[0]


@pytest.mark.parametrize(
    "write", [*tools.KEYPOINTS, partial(tools.deeplabcut, points=JOINT_NAMES[:COCO_JOINTS])]
)
@pytest.mark.parametrize("camera", ["cam_01", "1"])
def test_each_tools_people_come_in_their_own_frames(studio, write, camera):
    studio.calibration(camera)
    frames = {0: people_of(studio, "COCO-17", 0), 1: [], 2: people_of(studio, "COCO-17", 2, 40)}
    write(studio.folder, "cam01", frames)
    found = {
        f.number: f.sightings for f in open_recording(studio.folder).frames() if len(f.sightings)
    }
    assert list(found) == [0, 2]
    for number, sightings in found.items():
        np.testing.assert_allclose(sightings.keypoints[:, :COCO_JOINTS], frames[number][..., :2])
        np.testing.assert_allclose(sightings.confidence[:, :COCO_JOINTS], 0.9)


@pytest.mark.parametrize("write", [tools.deeplabcut, tools.mmpose_demo])
@pytest.mark.parametrize("spelling", ["{side}_{part}", "{S}{Part}", "{part} {S}"])
def test_named_points_come_in_any_order_and_spelling(studio, write, spelling):
    order = [16, 5, 12, 6, 11, 17]
    names = [
        spelling.format(side=side, S=side[0].upper(), part=part, Part=part.title())
        for side, part in (JOINT_NAMES[joint].split("_", 1) for joint in order)
    ]
    person = np.column_stack([studio.body[[*order, 0]], np.ones(7)])
    write(studio.folder, "cam1", {0: [person]}, [*names, "racket"])
    np.testing.assert_array_equal(first_person(studio)[order], studio.body[order])
    assert np.flatnonzero(open_recording(studio.folder).joints).tolist() == sorted(order)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace(",", ";").replace(".", ",").encode("utf-8-sig"),
        lambda text: text.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        lambda text: ("Walk 1\n\n" + text.replace(",", ", ") + ",,,\n").encode(),
    ],
    ids=["decimal commas", "tabs", "title and spaces"],
)
def test_deeplabcut_as_a_spreadsheet_saves_it(studio, saved):
    path = tools.deeplabcut(
        studio.folder, "cam1", {0: people_of(studio, "COCO-17", 0.5)}, JOINT_NAMES[:COCO_JOINTS]
    )
    path.write_bytes(saved(path.read_text()))
    np.testing.assert_array_equal(
        first_person(studio)[:COCO_JOINTS], np.add(studio.body[:COCO_JOINTS], [0.5, 0])
    )


def test_deeplabcuts_filtered_points_and_labelled_video_are_passed_over(studio):
    for ending, shift in [("", 0), ("_filtered", 9)]:
        people = {0: people_of(studio, "COCO-17", shift)}
        path = tools.deeplabcut(studio.folder, "cam1", people, JOINT_NAMES[:COCO_JOINTS], ending)
    path.with_name(f"{path.stem}_labeled.mp4").touch()
    np.testing.assert_array_equal(first_person(studio)[:COCO_JOINTS], studio.body[:COCO_JOINTS])


def test_a_deeplabcut_column_that_comes_twice_is_refused(studio):
    tools.deeplabcut(studio.folder, "cam1", {0: [np.ones((2, 3))]}, ["nose", "nose"])
    with pytest.raises(KinevoxError, match="two of its columns"):
        first_person(studio)


def test_points_with_other_names_need_the_skeletons_name(studio):
    names = [f"bodypart{index}" for index in range(17)]
    tools.deeplabcut(studio.folder, "cam1", {0: people_of(studio, "COCO-17", 0)}, names)
    with pytest.raises(KinevoxError, match=r"no human skeleton.*bodypart0.*--skeleton"):
        first_person(studio)
    np.testing.assert_array_equal(
        first_person(studio, skeleton="coco_17")[:COCO_JOINTS], studio.body[:COCO_JOINTS]
    )


def test_another_skeleton_of_17_points_is_not_taken_for_coco(studio):
    tools.coco(studio.folder, "cam1", {0: people_of(studio, "Human3.6M", 0)})
    with pytest.raises(KinevoxError, match=r"COCO-17 or Human3\.6M.*--skeleton"):
        first_person(studio)
    np.testing.assert_array_equal(
        first_person(studio, skeleton="h36m")[LEFT_SHOULDER:COCO_JOINTS],
        studio.body[LEFT_SHOULDER:COCO_JOINTS],
    )
    with pytest.raises(KinevoxError, match="17 keypoints a person, and BODY_25B has 25"):
        first_person(studio, skeleton="body25b")
    with pytest.raises(KinevoxError, match=r"no known skeleton\. Give --skeleton one of: COCO-17"):
        first_person(studio, skeleton="horse")


def test_mediapipes_normalised_coordinates_become_pixels(studio):
    tools.openpose(studio.folder, "cam1", {0: people_of(studio, "MediaPipe", 0) / [160, 120, 1]})
    person, has = first_person(studio), open_recording(studio.folder).joints
    assert [JOINT_NAMES[joint] for joint in np.flatnonzero(~has)] == [
        "left_small_toe",
        "right_small_toe",
    ]
    np.testing.assert_allclose(person[has], studio.body[has])


def test_the_real_fly_is_no_human(data):
    with pytest.raises(KinevoxError, match=r"Cam-A.*no human skeleton: its points are L1A, L1B"):
        open_recording(data / "formats" / "anipose-deeplabcut")
