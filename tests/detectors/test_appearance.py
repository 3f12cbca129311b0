import cv2
import numpy as np
import pytest
from studio import film, ring, walk

from kinevox.core.image import Colours, Presentation, YuvImage
from kinevox.core.skeleton import ANKLES, HIPS, KNEES
from kinevox.detectors.appearance import with_colours

CLOTHES = np.array([(200, 30, 30), (20, 40, 160), (230, 230, 220)], np.uint8)


def as_video(image, quarter_turns):
    """Planar 4:2:0, stored on its side if it has turns."""
    levels = cv2.cvtColor(np.rot90(image, -quarter_turns).copy(), cv2.COLOR_RGB2YCrCb)
    to_rgb = np.array([[1, 0, 1.403], [1, -0.344, -0.714], [1, 1.773, 0]])
    colours = Colours(np.column_stack([to_rgb, -128 * to_rgb[:, 1:].sum(1)]))
    chroma = levels[::2, ::2, 2], levels[::2, ::2, 1]
    return YuvImage(levels[..., 0], chroma, colours, Presentation(quarter_turns), lambda: image)


@pytest.mark.parametrize("quarter_turns", [None, 0, 1])
def test_each_part_has_its_colour_unless_it_is_unseen(quarter_turns):
    seen = film(ring(1), [walk(1)])[0].sightings
    image = np.zeros((960, 1280, 3), np.uint8) + CLOTHES[0]
    for joints, colour in zip((HIPS, KNEES), CLOTHES[1:], strict=True):
        image[int(seen.keypoints[0, joints, 1].mean()) :] = colour
    images = [image if quarter_turns is None else as_video(image, quarter_turns)]
    truth = cv2.cvtColor(CLOTHES[None] / np.float32(255), cv2.COLOR_RGB2Lab)
    assert with_colours(seen, images).colours == pytest.approx(truth, abs=2)
    seen.confidence[:, ANKLES] = 0
    assert np.isnan(with_colours(seen, images).colours[0]).all(1).tolist() == [False, False, True]
