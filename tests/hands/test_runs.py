"""`--hands` with the real networks."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from interruptions import arrays, in_stages
from results import kinevox_says
from studio import film, ring, walk, write_recording

import kinevox
from kinevox.api import Take, run_take
from kinevox.core.hand import HAND_POINT_NAMES
from kinevox.core.skeleton import ARMS

# In frame 50 of the signer, model-labelled: his left thumb points up, and his right hand's
# fingertips rest on that palm.
LABELS = {
    (0, "thumb_tip"): (387, 230),
    (0, "wrist"): (382, 284),
    (1, "middle_tip"): (352, 256),
    (1, "wrist"): (286, 274),
}


@pytest.fixture(scope="module")
def signing(data):
    return data / "clips" / "signing.mkv"


def check_labels(hands, camera):
    for (side, name), pixel in LABELS.items():
        found = camera.project(hands[side, HAND_POINT_NAMES.index(name)])
        assert np.linalg.norm(found - pixel) < 15, name


def test_hands_that_touch_are_told_apart_and_a_resumed_run_is_the_same(
    signing, tmp_path, monkeypatch
):
    take = Take.of(signing, tmp_path / "a.npz", frames=(44, 56))
    run_take(take)
    bare = kinevox.load(tmp_path / "a.npz")
    assert run_take(replace(take, hands=True)).state == "done"
    result = kinevox.load(tmp_path / "a.npz")
    assert bare.hands is None
    assert np.isfinite(result.hands).all()
    np.testing.assert_array_equal(*(np.delete(each.joints, ARMS, 1) for each in (result, bare)))
    check_labels(result.hands[6], result.rig_in(50).cameras[0])
    _, runs = in_stages(replace(take, hands=True, outputs=(tmp_path / "b.npz",)), monkeypatch, 5)
    assert runs > 4
    assert arrays(tmp_path / "b.npz") == arrays(tmp_path / "a.npz")


def test_live_gives_hands_and_records_them(signing, tmp_path):
    [frame] = kinevox.open_recording(signing).frames(50, 51)
    video = cv2.VideoWriter(tmp_path / "still.avi", cv2.VideoWriter.fourcc(*"MJPG"), 5, (640, 480))
    for _ in range(10):
        video.write(np.asarray(frame.images[0])[..., ::-1])
    video.release()
    with kinevox.Live(tmp_path / "still.avi", hands=True, record=True) as live:
        *_, last = live
    check_labels(last.poses[0].hands, last.rig.cameras[0])
    result = live.result()
    check_labels(result.hands[-1], result.rig_in(result.frame[-1]).cameras[0])


def test_an_empty_room_has_no_hands_and_says_so(tmp_path):
    cv2.imwrite(tmp_path / "empty.png", np.full((240, 320, 3), 90, np.uint8))
    with pytest.warns(UserWarning, match=r"No hand was found|[Nn]obody"):
        result = kinevox.run(tmp_path / "empty.png", hands=True)
    assert result.hands.shape == (0, 2, 21, 3)


def test_keypoint_files_alone_are_refused_with_the_remedy(tmp_path, capsys):
    folder = write_recording(tmp_path / "take", ring(2), film(ring(2), [walk(3)]))
    status, said = kinevox_says(capsys, "run", folder, "--hands", "-o", tmp_path / "a.npz")
    assert status == 1
    assert "has only keypoints. Add each camera's video" in " ".join(said.split())
    assert not (tmp_path / "a.npz").exists()
