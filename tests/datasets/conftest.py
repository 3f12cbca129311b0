import pickle

import av
import cv2
import numpy as np
import pytest

from kinevox.core.skeleton import HIPS, JOINT_NAMES, LEFT_WRIST


class Marks:
    """Images with a red dot on one joint, which show if labels and frames belong together."""

    joint = LEFT_WRIST

    def image(self, size, pixel):
        image = np.zeros((size[1], size[0], 3), np.uint8)
        return cv2.circle(image, np.round(pixel).astype(int).tolist(), 5, (255, 0, 0), -1)

    def photo(self, path, size, pixel):
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), self.image(size, pixel)[..., ::-1])

    def video(self, path, size, pixels, fps=50):
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(str(path), "w") as container:
            options = {"preset": "ultrafast", "x264-params": "keyint=8:bframes=2"}
            stream = container.add_stream("libx264", rate=fps, options=options)
            stream.codec_context.width, stream.codec_context.height = size
            for pixel in pixels:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(self.image(size, pixel))))
            container.mux(stream.encode())

    def check(self, dataset):
        """The first person's wrist is on the dot, from the last image back, after pickling."""
        images = pickle.loads(pickle.dumps(dataset)).images
        assert images
        for image in images[::-1]:
            dot = np.argwhere(image.read()[..., 0] > 128).mean(0)[::-1]
            np.testing.assert_allclose(image.keypoints[0, self.joint], dot, atol=1.2)
            assert (image.boxes[0, :2] < dot).all()
            assert (image.boxes[0, 2:] > dot).all()


@pytest.fixture(scope="session")
def marks():
    return Marks()


@pytest.fixture(scope="session")
def in_order():
    """Our joints (..., 23, D) in a publisher's order. Points that we lack are the mid-hip."""

    def arrange(joints, listed):
        names = listed.replace("L_", "left_").replace("R_", "right_").split()
        middle = joints[..., HIPS, :].mean(-2)
        points = [joints[..., JOINT_NAMES.index(n), :] if n != "-" else middle for n in names]
        return np.stack(points, -2)

    return arrange
