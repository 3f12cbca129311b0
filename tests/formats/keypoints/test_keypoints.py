import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinevox.core.errors import KinevoxError
from kinevox.core.skeleton import COCO_JOINTS, LEFT_SHOULDER
from kinevox.formats.recording import open_recording


def sightings_of(studio, people, **calibration):
    studio.calibration("a", **calibration)
    studio.openpose("a", [0], people)
    (frame,) = open_recording(studio.folder).frames()
    return frame.sightings


@pytest.mark.parametrize(
    ("skeleton", "joints"),
    {
        **{"COCO-17": 17, "COCO-18": 17, "BODY_25": 23, "BODY_25B": 23},
        **{"Halpe-26": 23, "COCO-WholeBody": 23},
    }.items(),
)
def test_each_joint_lands_in_its_place(studio, skeleton, joints):
    sightings = sightings_of(studio, [studio.person(skeleton)])
    has = np.arange(23) < joints
    np.testing.assert_array_equal(open_recording(studio.folder).joints, has)
    np.testing.assert_array_equal(sightings.keypoints[0, has], studio.body[has])
    np.testing.assert_array_equal(sightings.confidence[0], 0.9 * has)


@given(
    skeleton=st.sampled_from(["BODY_25", "BODY_25B"]),
    angle=st.floats(0, 6.3),
    width=st.floats(0.3, 1),
    lowest_px=st.sampled_from([45, 90, 120]),
)
def test_25_points_are_told_apart_when_rotated_or_cut_off(
    new_studio, skeleton, angle, width, lowest_px
):
    studio = new_studio()
    turn = np.diag([width, 1]) @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    person = np.reshape(studio.person(skeleton), (-1, 3))
    person[person[:, 1] > lowest_px, 2] = 0
    person[:, :2] = person[:, :2] @ turn + 300
    sightings = sightings_of(studio, [person.ravel().tolist()], size=(600, 600))
    seen = studio.body[:, 1] <= lowest_px
    np.testing.assert_allclose(sightings.keypoints[0, seen], studio.body[seen] @ turn + 300)


def test_25_points_that_show_no_face_or_feet_need_another_camera(studio):
    trunk = np.reshape(studio.person(), (-1, 3))
    trunk[[0, *range(15, 25)]] = 0
    with pytest.raises(KinevoxError, match=r"BODY_25 or BODY_25B.*--skeleton"):
        sightings_of(studio, [trunk.ravel().tolist()])
    studio.calibration("a", "b")
    studio.openpose("b", [0])
    (frame,) = open_recording(studio.folder).frames()
    np.testing.assert_array_equal(
        frame.sightings.keypoints[0, LEFT_SHOULDER:COCO_JOINTS],
        studio.body[LEFT_SHOULDER:COCO_JOINTS],
    )


values = st.one_of(
    st.none(), st.sampled_from([np.nan, np.inf, -np.inf]), st.just(0), st.floats(-3, 150)
)


@given(point=st.tuples(values, values, values))
def test_missing_points_are_unseen_and_confidence_is_clipped(new_studio, point):
    studio = new_studio()
    sightings = sightings_of(studio, [[*point, *studio.person("COCO-17")[3:]]])
    x, y, score = np.array(point, float)
    missing = not np.isfinite([x, y, score]).all() or x == y == 0
    assert sightings.confidence[0, 0] == (0 if missing else np.clip(score, 0, 1))
    assert np.isfinite(sightings.keypoints).all()


def test_placeholders_for_people_are_dropped(studio):
    assert len(sightings_of(studio, [[float("nan")] * 75, [], studio.person(), [0] * 75])) == 1


def test_an_empty_room_is_not_a_missing_frame(studio):
    studio.calibration("a", "b")
    studio.openpose("a", [0, 1], [])
    studio.openpose("b", [0], [])
    frames = list(open_recording(studio.folder).frames())
    assert [(len(f.sightings), f.absent) for f in frames] == [(0, set()), (0, {1})]


def test_a_brief_visit_still_settles_the_skeleton(studio):
    studio.calibration("a")
    studio.openpose("a", range(200), [])
    studio.openpose("a", [7])
    assert sum(len(frame.sightings) for frame in open_recording(studio.folder).frames()) == 1


def test_coco_results_list_only_detections(studio):
    studio.calibration("0", "1")
    studio.coco("keypoints/0.json", [12, 10, 10])
    studio.coco("keypoints/1.json", ["10.jpg", "11.jpg", 12.0, 500])
    frames = open_recording(studio.folder).frames()
    assert [(f.number, f.sightings.view.tolist(), f.absent) for f in frames] == [
        (10, [0, 0, 1], set()),
        (11, [1], set()),
        (12, [0, 1], set()),
        (500, [1], {0}),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not a list of COCO keypoint results"),
        ('[{"image_id": 1, "keyp', "not a list of COCO keypoint results"),
        ('[{"image_id": 1, "bbox": [1, 2, 3, 4]}]', "'keypoints' is missing"),
        ('[{"image_id": 1.5, "keypoints": []}]', "1.5 is not a frame number"),
        ('[{"image_id": 1, "keypoints": [1, 2, 3, 4]}]', "not triples"),
        (json.dumps([{"image_id": 1, "keypoints": [9] * 63}]), "21 keypoints a person"),
        (json.dumps([{"image_id": 1, "keypoints": [0.5] * 51}]), "not in pixels"),
        (json.dumps([{"image_id": 1, "keypoints": [900] * 51}]), "outside the 160x120 image"),
        (json.dumps([{"image_id": 1, "keypoints": [9] * 3}] * 201), "limit of 200 people"),
    ],
    ids=range(9),
)
def test_bad_keypoints_are_named(studio, content, message):
    studio.calibration("a")
    studio.path("a.json").write_text(content)
    with pytest.raises(KinevoxError, match=rf"a\.json.*{message}"):
        open_recording(studio.folder)


def test_frames_are_read_only_when_asked_for(studio):
    studio.calibration("a")
    studio.openpose("a", range(3))
    recording = open_recording(studio.folder)
    studio.path("a/take2_2_keypoints.json").write_text('{"people": [')
    assert len(list(recording.frames(stop=2))) == 2
    with pytest.raises(KinevoxError, match=r"take2_2_keypoints\.json is not an OpenPose frame"):
        list(recording.frames())


def test_two_skeletons_in_one_camera(studio):
    studio.calibration("a")
    studio.openpose("a", range(3))
    studio.openpose("a", [3], [studio.person("Halpe-26")])
    with pytest.raises(KinevoxError, match="26 keypoints a person in frame 3 and 25 in others"):
        open_recording(studio.folder)


def test_a_guessed_size_covers_the_keypoints_and_images_settle_it(studio):
    camera = {"R": np.eye(3).tolist(), "T": [0, 0, 0], "k": [0, 0, 0], "p": [0, 0]}
    camera |= {"fx": 200, "fy": 200, "cx": 75, "cy": 50}
    studio.path("calibration.json").write_text(json.dumps({"0": camera}))
    studio.openpose("keypoints/0", [0])
    assert open_recording(studio.folder).rig.cameras[0].size == (150, 112)
    studio.images("0", [0])
    (sized,) = open_recording(studio.folder).rig.cameras
    assert (sized.size, sized.matrix[0, 0]) == ((160, 120), 200)
