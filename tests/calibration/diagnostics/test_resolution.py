"""Keypoints that were detected in images of another size than the calibration's."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from mishaps import by_number, started_early, strollers, turned, uneven_ring, with_camera
from studio import FPS, error_mm, film, ring, walk, write_recording

import kinevox
from kinevox import Frame, KinevoxError
from kinevox.calibration.diagnostics.resolution import keypoint_scales
from kinevox.formats.calibrations.pose2sim import write_calibration
from kinevox.training.faults import Faults

PERSON = walk(40, start=(0.3, -0.8))
POOR = Faults(noise_m=0.02, uneven=True, outliers=0.03, missed=0.1, people_hide=True)


def resized(frames, sizes):
    sizes = np.array(sizes)[:, None, None]
    return [
        replace(frame, sightings=replace(seen, keypoints=seen.keypoints * sizes[seen.view]))
        for frame in frames
        for seen in [frame.sightings]
    ]


def with_sizes(folder, rig):
    """VoxelPose's calibration states no image size, and a TOML does."""
    (folder / "calibration.json").unlink()
    write_calibration(folder / "calibration.toml", rig)
    return folder


def found_scales(folder, networks):
    recording = kinevox.open_recording(folder)
    scales = keypoint_scales(recording, (None, None), networks.depth)
    return np.array([scales.get(name, 1) for name in recording.rig.names])


@pytest.mark.parametrize(
    "sizes", [(0.5, 0.5), (3, 3, 3), (1, 0.9, 1), (0.41, 1.7, 0.77), (1, 2, 1, 1 / 3)]
)
def test_each_cameras_scale_is_found(tmp_path, networks, sizes):
    rig = uneven_ring(len(sizes))
    write_recording(tmp_path, rig, resized(film(rig, strollers(24), POOR), sizes))
    scales = found_scales(tmp_path, networks)
    assert scales * sizes == pytest.approx(1, abs=0.015)
    assert (scales == 1).tolist() == [size == 1 for size in sizes]


@pytest.mark.parametrize("views", [2, 3])
@pytest.mark.parametrize("degrees", [(0, 0, 0), (4, 5, 0), (4, -5, 0), (-4, 5, 0), (-4, -5, 0)])
def test_neither_a_sound_nor_a_knocked_camera_is_rescaled(tmp_path, networks, views, degrees):
    rig = uneven_ring(views)
    stale = with_camera(rig, 1, lambda camera: turned(camera, degrees))
    write_recording(tmp_path, stale, film(rig, strollers(24)[:1], POOR))
    assert (found_scales(tmp_path, networks) == 1).all()


@pytest.mark.parametrize(("views", "degrees"), [(4, (4, 4, 0)), (4, (-4, -4, 0)), (3, (0, 3, 0))])
def test_scales_that_mimic_a_rotation_are_not_taken(tmp_path, networks, views, degrees):
    stale = with_camera(ring(views), 2, lambda camera: turned(camera, degrees))
    write_recording(tmp_path, stale, film(ring(views), [PERSON]))
    assert (found_scales(tmp_path, networks) == 1).all()


@pytest.mark.parametrize(
    ("size", "stated", "image"),
    [(2 / 3, False, None), (2, False, None), (2, True, None), (1, True, (640, 480))],
    ids=["smaller", "larger", "larger than stated", "beside smaller images"],
)
def test_a_run_rescales_and_says_so(tmp_path, size, stated, image):
    rig = ring(3)
    take = write_recording(tmp_path / "take", rig, resized(film(rig, [PERSON[:12]]), [size] * 3))
    if stated:
        with_sizes(take, rig)
    for name in rig.names if image else ():
        (take / name).mkdir()
        cv2.imwrite(take / name / "0.png", np.zeros(image[::-1], np.uint8))
    with pytest.warns(UserWarning, match="another resolution.* times for cam0, cam1, cam2"):
        result = kinevox.run(take)
    assert error_mm(result.joints[:, :17], PERSON[:12, :17]) < 15
    assert result.metadata.rig.cameras[0].size == (image or (1280, 960))
    kinevox.save(result, tmp_path / "preview.mp4")
    assert (tmp_path / "preview.mp4").stat().st_size


def test_the_scale_is_kept_when_a_camera_is_put_in_step(tmp_path):
    rig = ring(4)
    sample = started_early(by_number(resized(film(rig, [PERSON]), [0.5] * 4)), {1: 5})
    write_recording(tmp_path, rig, [Frame(n, n / FPS, sightings=s) for n, s in sample.items()])
    with pytest.warns(UserWarning, match="another resolution|cam1 is out of sync"):
        result = kinevox.run(tmp_path)
    assert error_mm(result.joints[:, :17], PERSON[:, :17]) < 15
    assert result.views.max(1).tolist() == [4] * 35 + [3] * 5


def test_keypoints_outside_the_image_are_refused_if_no_scale_explains_them(tmp_path):
    rig = ring(2)
    frames = [
        replace(
            f, sightings=replace(f.sightings, keypoints=np.add(f.sightings.keypoints, [5000, 0]))
        )
        for f in film(rig, [PERSON[:12]])
    ]
    with_sizes(write_recording(tmp_path, rig, frames), rig)
    with pytest.raises(KinevoxError, match="outside the 1280x960"):
        kinevox.run(tmp_path)
