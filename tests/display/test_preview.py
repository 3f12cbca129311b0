from dataclasses import replace

import av
import numpy as np
import pytest
from mishaps import turned, with_camera
from studio import capture, film, ring, walk, write_recording
from uncalibrated import wander

import kinevox
from kinevox import Frame, Sightings
from kinevox.core.colours import track_colour
from kinevox.core.image import Presentation
from kinevox.display.backdrop import backdrop
from kinevox.display.preview import preview_images, write_preview
from kinevox.formats.video.conversion import Decoded


def test_the_skeleton_is_drawn_on_the_person_over_the_footage_and_in_3d():
    rig, person = ring(1), walk(3)
    frames = film(rig, [person])
    footage = (np.full((960, 1280, 3), 90, np.uint8),)
    *_, (_, image) = preview_images(
        capture(rig, frames), [replace(f, images=footage) for f in frames]
    )
    height = len(image)
    x, y = (rig.cameras[0].project(person[-1, [12, 14]].mean(0)) * height / 960).astype(int)
    painted = (image == track_colour(0)).all(-1)
    assert painted[y - 2 : y + 3, x - 2 : x + 3].any()
    assert (image[-1, 0] == 90).all()
    assert painted[:, -height:].sum() > 100


def test_the_video_has_every_frame_even_of_an_empty_room(tmp_path):
    rig = ring(5)
    frames = film(rig, [np.full((7, 23, 3), np.nan)])
    write_preview(capture(rig, frames), frames, tmp_path / "preview.mp4")
    with av.open(str(tmp_path / "preview.mp4")) as video:
        assert [round(30 * frame.time) for frame in video.decode(video=0)] == list(range(7))


@pytest.mark.parametrize("turns", range(4))
def test_a_backdrop_from_decoded_planes_matches_one_from_rgb(turns):
    y, x = np.mgrid[:120, :200]
    rgb = np.dstack([x, 2 * y, 220 - x]).astype(np.uint8)
    frame = av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(format="yuv420p")
    planes = Decoded(frame, Presentation(turns)).image()
    size = planes.shape[1] // 4, planes.shape[0] // 4
    fast, plain = (
        backdrop(Frame(0, 0, (image,)), 0, ring(1).cameras[0], size)
        for image in (planes, np.rot90(rgb, turns).copy())
    )
    np.testing.assert_allclose(fast.astype(int), plain, atol=5)


@pytest.mark.filterwarnings("ignore:Camera cam1")
@pytest.mark.parametrize(("degrees", "dropped"), [(4, 0), (0, 8)])
def test_the_skeleton_stays_on_the_person_after_a_camera_changes(tmp_path, degrees, dropped):
    rig, person = ring(3), wander(70, 0)
    knocked = with_camera(rig, 1, lambda camera: turned(camera, (0, degrees, 0)))
    frames, later = film(rig, [person])[:60], film(knocked, [person])[dropped:]
    for n in range(30, 60):
        old, new = frames[n].sightings, later[n].sightings
        seen = Sightings.join([old[old.view != 1], new[new.view == 1]])
        frames[n] = replace(frames[n], sightings=seen)
    result = kinevox.run(write_recording(tmp_path, rig, frames))
    [(_, image)] = preview_images(result, [frames[45]])
    width = (image.shape[1] - len(image)) // 2
    painted = (image[: len(image) // 2, width : 2 * width] == track_colour(0)).all(-1)
    ys, xs = np.nonzero(painted)
    filmed = knocked.cameras[1].project(person[45 + dropped, :17]) * width / 1280
    assert [xs.min(), xs.max()] == pytest.approx([filmed[:, 0].min(), filmed[:, 0].max()], abs=6)
    assert ys.max() == pytest.approx(filmed[:, 1].max(), abs=6)
