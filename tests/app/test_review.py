"""A result's footage, edits and exports, through the app's routes."""

from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from fingers import with_hands
from pages import Refused, serving
from results import away, dancer, result_of, result_with
from scipy.spatial.transform import Rotation
from studio import FPS, film, ring, walk, write_recording

import kinevox
from kinevox import outputs
from kinevox.core.hand import HAND_BONES
from kinevox.core.skeleton import NOSE

FRAMES = 90
PERSON = walk(FRAMES, start=(0, -1.5))
RIG = ring(4)
SIZE = (320, 240)


def dotted(view, number):
    """Black, but for the nose."""
    pixel = RIG.cameras[view].project(PERSON[number, NOSE]) * SIZE / RIG.cameras[view].size
    image = np.zeros((*SIZE[::-1], 3), np.uint8)
    return cv2.circle(image, (16 * pixel).astype(int).tolist(), 64, (255,) * 3, -1, cv2.LINE_AA, 4)


def write(path, view, numbers, codec="libx264", turns=0):
    with av.open(path, "w") as file:
        stream = file.add_stream(codec, FPS, {"preset": "ultrafast", "g": "20"})
        stream.codec_context.width, stream.codec_context.height = SIZE[:: (-1) ** turns]
        stream.set_display_rotation(90 * turns)
        for number in numbers:
            stored = np.ascontiguousarray(np.rot90(dotted(view, number), -turns))
            frame = av.VideoFrame.from_ndarray(stored, "rgb24")
            frame.pts, frame.time_base = number - numbers[0], Fraction(1, FPS)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def test_skeletons_lie_on_their_own_frame_of_any_footage_in_any_order(app, folder):
    take, late = folder / "take", 7
    (take / "cam3").mkdir(parents=True)
    for number in range(FRAMES):
        cv2.imwrite(take / "cam3" / f"{number}.png", dotted(3, number))
    files = [
        write(take / "cam0.mkv", 0, range(FRAMES), "libx265"),
        write(take / "cam1.mp4", 1, range(late, FRAMES), turns=1),
        write(take / "cam2.mp4", 2, [n for n in range(FRAMES) if not 20 < n < 28]),  # uneven
        take / "cam3",
    ]
    upright = result_of([PERSON], rig=RIG, detector="blazepose")
    about = replace(
        upright.metadata,
        sources=dict(zip(RIG.names, map(str, files), strict=True)),
        settings={"time_offsets": dict.fromkeys(RIG.names, 0) | {"cam1": late / FPS}},
    )
    kinevox.save(replace(upright, joints=PERSON, metadata=about), folder / "take.npz")
    for number in (80, 81, 10, 45, 44, 43, 89, 30, 10):
        frame = app.get("frame", "take.npz", number)
        for view, nose in enumerate(frame["points"].reshape(4, 23, 2)[:, NOSE]):
            image = cv2.imdecode(frame[f"image{view}"], cv2.IMREAD_GRAYSCALE)
            dot = (np.argwhere(image > 128).mean(0) + 0.5) / image.shape
            near = RIG.cameras[view].project(PERSON[:, NOSE]) / RIG.cameras[view].size
            assert np.linalg.norm(near - nose, axis=1).argmin() == number
            assert np.abs((dot[::-1] - nose) * SIZE).max() < 1, (number, view)


def test_keypoints_show_as_dots_and_a_missing_frame_is_refused(app, folder):
    take = write_recording(folder / "take", RIG, film(RIG, [PERSON[:3]]))
    sources = {name: str(take / f"{name}.json") for name in RIG.names}
    kinevox.save(result_of([PERSON[:3]], rig=RIG, sources=sources), folder / "take.npz")
    frame = app.get("frame", "take.npz", 2)
    assert frame["found"] and cv2.imdecode(frame["image0"], cv2.IMREAD_GRAYSCALE).max() > 100
    with pytest.raises(Refused, match="no frame 3"):
        app.get("frame", "take.npz", 3)


def test_fingers_follow_the_bodys_points(app, folder):
    result = with_hands(result_with([dancer(2), dancer(2, 1)]))
    kinevox.save(result, folder / "a.npz")
    frame, camera = app.get("frame", "a.npz", 1), result.metadata.rig.cameras[0]
    points = frame["points"].reshape(2, 2, frame["pointCount"], 2)[0] * camera.size - 0.5
    right_hands = camera.project(result.hands[2:, 1][:, HAND_BONES])
    np.testing.assert_allclose(points[:, frame["fingers"][1]], right_hands, atol=0.01)


def test_skeletons_follow_a_camera_that_was_knocked_and_dropped_frames(app, folder):
    knock = {"camera": "cam1", "from_frame": 5, "rotation_vector": [0, 0.1, 0]}
    settings = {"corrections": [knock | {"time_offset_s": 3 / FPS}]}
    result = result_of([PERSON[:12], away(PERSON[:12], slice(9))], rig=RIG, settings=settings)
    kinevox.save(result, folder / "a.npz")
    frame, turn = app.get("frame", "a.npz", 7), Rotation.from_rotvec([0, 0.1, 0]).as_matrix()
    assert frame["tracks"] == [[0], [0, 1], [0], [0]]
    camera = result.metadata.rig.cameras[1]
    knocked = replace(
        camera, rotation=turn @ camera.rotation, translation=turn @ camera.translation
    )
    points = frame["points"].reshape(5, -1, 2)[1:3] * camera.size - 0.5
    filmed = knocked.project(result.joints[result.frame == 10])
    np.testing.assert_allclose(points, filmed, atol=0.01)


def test_a_released_result_opens_and_a_damaged_one_is_refused(app, folder, data):
    stored = (data / "released" / "result.npz").read_bytes()
    (folder / "old.npz").write_bytes(stored)
    (folder / "cut.npz").write_bytes(stored[:5000])
    motion = app.get("motion", "old.npz")
    assert len(motion["places"]) == len(kinevox.load(folder / "old.npz"))
    assert app.get("frame", "old.npz", int(motion["frames"][0]))["cameras"]
    with pytest.raises(Refused, match=r"400 cut\.npz is not a kinevox result"):
        app.get("motion", "cut.npz")


def test_edits_are_undone_and_redone_across_restarts_and_leave_the_original(folder, tmp_path):
    people = [away(PERSON, slice(40, None)), away(PERSON, slice(50)), walk(FRAMES, start=(2, 0))]
    path = folder / "a.npz"
    kinevox.save(result_of(people), path)
    original = path.read_bytes()

    def rows(name="a.npz"):
        (tmp_path / "out.npz").write_bytes(app.export(name, ".npz")[name])
        return np.bincount(kinevox.load(tmp_path / "out.npz").track, minlength=3).tolist()

    with serving(folder) as app:
        app.post("edit", "a.npz", {"kind": "join", "tracks": [0, 1]})
        with pytest.raises(Refused, match="are there at once"):
            app.post("edit", "a.npz", {"kind": "join", "tracks": [0, 2]})
        with pytest.raises(Refused, match="kind is not valid"):
            app.post("edit", "a.npz", {"kind": "delete"})
        app.post("edit", "a.npz", {"kind": "trim", "start": 10, "stop": 60})
        app.post("edit", "a.npz", {"kind": "drop", "tracks": [2]})
        assert rows() == [40, 0, 0]
        app.post("undo", "a.npz")
    with serving(folder) as app:
        assert rows() == [40, 0, 50]
        app.post("redo", "a.npz")
        assert rows() == [40, 0, 0]
        assert path.read_bytes() == original
        path.replace(folder / "b.npz")
        kinevox.save(result_of(people[::-1]), path)
        assert rows("b.npz") == [40, 0, 0] and rows("a.npz") == [90, 40, 40]


def test_every_export_is_offered_also_a_new_one_and_holds_the_chosen_person(
    app, folder, monkeypatch
):
    monkeypatch.setitem(outputs._FORMATS, ".new", outputs._FORMATS[".json"])
    kinevox.save(result_with([dancer(4), dancer(4, 1)]), folder / "odd gait.npz")
    offered = [each["ending"] for each in app.get("motion", "odd gait.npz")["formats"]]
    assert set(outputs.export_endings()) - set(offered) == {".jpg", ".jpeg", "-angles.jpg"}
    files = {}
    offered.remove(".fbx")  # which would need Blender
    for ending in offered:
        files |= app.export("odd gait.npz", ending, track=1)
    assert len(files) == len(offered) + 1 and all(files.values())
    assert b"Track1" in files["odd gait.osim"] and b"Track0" not in files["odd gait.osim"]
    assert files["odd gait.csv"].startswith(b"frame,time,track,joint")
    assert [path.name for path in folder.glob("[!.]*")] == ["odd gait.npz"]
