import numpy as np
import pytest
from mishaps import by_number, strollers, turned
from studio import film

import kinevox
from kinevox import Rig
from kinevox.calibration.sampling import in_one_view
from kinevox.calibration.world import degrees_between
from kinevox.calibration.world.levelling import estimate_tilt, levelled, pitch_and_roll
from kinevox.core.camera import aimed_camera
from kinevox.core.skeleton import BODY, body_size, root
from kinevox.evaluation.synthetic_takes import STANDARD_FAULTS


@pytest.mark.parametrize(
    ("height", "roll"), [(0.6, 0), (1.6, 0), (3, 20), (6, 0), (2, 90), (2, 180)]
)
def test_walkers_give_a_cameras_pitch_roll_and_height(networks, height, roll):
    camera = aimed_camera("a", np.array([0, -5, height]), np.array([0, 0, 0.9]), 1.1, (1280, 1280))
    camera = turned(camera, (0, 0, roll))
    sample = by_number(film(Rig((camera,)), strollers(90), STANDARD_FAULTS))
    level = estimate_tilt(camera, in_one_view(sample, 0, 48), networks.depth)
    assert degrees_between(level.up, camera.rotation[:, 2]) < 5
    assert level.height == pytest.approx(height, abs=0.45)


@pytest.mark.parametrize("up", [(0, -1, 0), (0, 0, -1), (0.6, 0, -0.8), (0, 1, 0)])
def test_a_levelled_camera_has_that_up_and_height(up):
    camera = aimed_camera("a", np.ones(3), np.zeros(3), 1, (64, 48))
    camera = levelled(camera, np.array(up, float), 2)
    assert camera.rotation[:, 2] == pytest.approx(up)
    assert camera.centre == pytest.approx([0, 0, 2])
    assert np.linalg.det(camera.rotation) == pytest.approx(1)


def test_a_photo_gives_its_people_upright_on_the_floor(data):
    result = kinevox.run(data / "coco" / "000000196141.jpg")
    batter = result.joints[np.abs(root(result.joints)[:, 0]).argmin()]
    assert len(result) >= 3
    assert np.nanmin(result.joints[..., 2], axis=1) == pytest.approx(0, abs=0.2)
    assert 1.3 < batter[0, 2] < 1.8
    assert body_size(batter) == pytest.approx(1, abs=0.15)
    assert np.ptp(root(result.joints)[:, 1]) > 4  # the fielder is far behind him
    assert "field of view is assumed to be 67 degrees" in result.metadata.notes[0]


def test_a_video_from_a_tilted_camera_gives_upright_people(data):
    true = kinevox.open_recording(data / "lab").rig.cameras[0]
    result = kinevox.run(data / "lab" / "videos" / "cam01.mp4", frames=(0, 20))
    [camera] = result.metadata.rig.cameras
    assert pitch_and_roll(camera.rotation[:, 2]) == pytest.approx(
        pitch_and_roll(true.rotation[:, 2]), abs=10
    )
    assert result.metadata.rig.to_upright == pytest.approx(np.eye(4))
    assert result.joints[:, BODY, 2].min(1) == pytest.approx(0.1, abs=0.15)
