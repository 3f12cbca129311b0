"""Real recordings, through the Python API."""

from unittest.mock import patch

import from_tests

import kinevox
from kinevox.voxel.projection import Planes
from timing.bench import row

_DENSE_FRAMES = 30


def recordings(bench):
    shelf, campus, lab = (bench.data / name for name in ("shelf", "campus", "lab"))

    def report(label, timer, path, most=bench.size.real_frames, **options):
        numbers = kinevox.open_recording(path).numbers[:most]
        span = numbers[0], numbers[-1] + 1
        row(label, 1000 * timer(kinevox.run, path, frames=span, **options) / len(numbers))

    bench.table("Real recordings, with their reading and checking", "Work", "ms a frame")
    report("Shelf, `kinevox.run`", bench.median, shelf)
    report("Shelf, `raw=True`", bench.seconds, shelf, raw=True)
    report("Campus, `kinevox.run`", bench.median, campus)
    kinevox.run(lab, frames=(0, 1))  # fetches the detector, if that is still to do
    report("Demo clip, `kinevox.run`", bench.seconds, lab)
    report("Demo clip, `people=1`", bench.seconds, lab, people=1)
    most = bench.size.real_frames or _DENSE_FRAMES
    with patch("kinevox.voxel.features.project", _dense_twin()):
        report(f"Shelf with the dense projection, {most} frames", bench.seconds, shelf, most)


def _dense_twin():
    plain = from_tests.load("networks/projection")  # here, as PyTorch is slow to import
    return lambda *given: Planes(*(p.numpy() for p in plain.planes(plain.volume_from_rays(*given))))
