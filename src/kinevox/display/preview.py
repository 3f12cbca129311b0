"""The preview, as a video or an image: the skeletons in each view, beside a 3D view."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from kinevox.core.arrays import Floats, Image, Ints
from kinevox.core.frame import Frame
from kinevox.core.result import Result
from kinevox.core.threads import ahead
from kinevox.display.backdrop import backdrop
from kinevox.display.drawing import draw_people, draw_text, save_image
from kinevox.display.filming import as_filmed, rows_of
from kinevox.display.scene import SceneView
from kinevox.storage.signature import BLANK, signing

# The cameras' views share at most this many pixels, and the 3D view is a square beside them.
_WIDTH, _HEIGHT = 1280, 720
# Frames far apart in time are each shown this long, or a pair of stills would flash by.
_LONGEST_STEP_S = 1.0
# Half the time of the next slower preset, for a file that is half as large again. The faster one
# leaves specks behind moving lines. One thread keeps up with the drawing, and more cost CPU time.
_ENCODER = {"preset": "superfast", "crf": "26", "threads": "1"}
_DRAWN_AHEAD = 4  # frames, by another thread while this one encodes


def every_frame(result: Result) -> Ints:
    return result.processed_frames


def first_peopled_frame(result: Result) -> Ints:
    """(1,): the first frame with anyone in it, or else the very first."""
    return (result.frame if len(result) else result.processed_frames)[:1]


def write_preview(
    result: Result,
    frames: Iterable[Frame],
    path: Path,
    progress: Callable[[int], None] = lambda _: None,
) -> None:
    """Write an H.264 video of the frames that the result was made from."""
    fps = result.metadata.fps
    with (
        signing(path) as temporary,
        av.open(str(temporary), "w") as container,
        closing(ahead(preview_images(result, frames), _DRAWN_AHEAD)) as images,
    ):
        container.metadata["comment"] = BLANK
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), _ENCODER)
        tick, previous = 0, None
        for done, (frame, image) in enumerate(images, 1):
            if previous is None:
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
            else:
                tick += max(round(min(frame.time - previous, _LONGEST_STEP_S) * fps), 1)
            # OpenCV converts several times as fast as FFmpeg.
            planes = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420), np.uint8)
            encoded = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
            encoded.pts, previous = tick, frame.time
            container.mux(stream.encode(encoded))
            progress(done)
        container.mux(stream.encode())


def write_image(
    result: Result, frames: Iterable[Frame], path: Path, progress: Callable[[int], None]
) -> None:
    """Write one frame's preview, in the image format that the extension names."""
    [(_, image)] = preview_images(result, frames)
    save_image(image, path)


def preview_images(result: Result, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Image]]:
    """Each frame with its preview."""
    cameras = result.metadata.rig.cameras
    columns, (cell_width, cell_height) = _layout([camera.size for camera in cameras])
    height = cell_height * -(-len(cameras) // columns)
    scene = SceneView(result, (height, height))
    for frame in frames:
        rows = rows_of(result, frame.number, frame.number)
        (joints, tracks, hands), rig = _people(result, rows), result.rig_in(frame.number)
        canvas = np.zeros((height, columns * cell_width + height, 3), np.uint8)
        canvas[:, -height:] = scene.draw(joints, tracks, rig, hands)
        for view, camera in enumerate(rig.cameras):
            scale = min(cell_width / camera.size[0], cell_height / camera.size[1])
            size = int(camera.size[0] * scale), int(camera.size[1] * scale)
            cell = backdrop(frame, view, camera, size)
            filming, shown = as_filmed(result, camera, frame.number)
            draw_people(cell, filming, *_people(result, shown))
            draw_text(cell, camera.name, (8, 20))
            top, left = view // columns * cell_height, view % columns * cell_width
            canvas[top : top + cell.shape[0], left : left + cell.shape[1]] = cell
        draw_text(canvas, f"frame {frame.number}", (columns * cell_width + 8, 20))
        yield frame, canvas


def _people(result: Result, rows: slice) -> tuple[Floats, Ints, Floats | None]:
    hands = None if result.hands is None else result.hands[rows]
    return result.joints[rows], result.track[rows], hands


def _layout(sizes: list[tuple[int, int]]) -> tuple[int, tuple[int, int]]:
    """The number of columns that makes the views largest, and a cell's size, even for the codec."""
    aspect = float(np.median([width / height for width, height in sizes]))

    def cell_height(columns: int) -> float:
        return min(_WIDTH / columns / aspect, _HEIGHT / -(-len(sizes) // columns))

    columns = max(range(1, len(sizes) + 1), key=cell_height)
    return columns, (2 * int(cell_height(columns) * aspect / 2), 2 * int(cell_height(columns) / 2))
