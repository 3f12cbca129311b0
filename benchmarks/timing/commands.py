"""Each command as a process of its own, so with Python's start and every import."""

import shutil

import kinevox
from kinevox.evaluation.synthetic_takes import make_take
from timing.bench import row
from timing.scenes import crowd, result_of, write_take

_TAKE_FRAMES = 100


def commands(bench):
    shelf, lab, saved = bench.data / "shelf", bench.data / "lab", bench.scratch / "result.npz"
    span = f":{300 + bench.size.real_frames}" if bench.size.real_frames else ":"
    kinevox.save(result_of(crowd(bench.bank, 4, 3), 601), saved)
    walk = write_take(bench.folder(), make_take(bench.bank, "room", 3, 0, frames=300))
    truth, motions = bench.data / "truth" / "shelf_actorsGT.mat", bench.data / "motions"
    bench.table("Commands, as whole processes", "Command", "Input", "Seconds")
    for timer, about, *line in (
        (bench.median, "", "--help"),
        (bench.median, "The first frame of Shelf", "run", shelf, "--frames", ":301"),
        (bench.median, "The first frame of the demo clip", "run", lab, "--frames", ":1"),
        (bench.seconds, "Shelf", "run", shelf, "--frames", span),
        (bench.seconds, "Shelf", "check", shelf, "--frames", span),
        (bench.seconds, "3 cameras, 3 people, 10 s", "calibrate", walk, "--image-size=1920x1080"),
        (bench.seconds, "3 people, 20 s, to C3D", "export", saved, "a.c3d"),
        (bench.seconds, "3 people, 20 s, to a file", "view", saved, "-o", "a.rrd"),
        (bench.seconds, "Shelf", "evaluate", "shelf", saved, truth),
        (bench.seconds, "One step", "train", motions, "--start=shipped", "--steps=1,0,0", "-ow"),
    ):
        row(f"`kinevox {line[0]}`", about, timer(bench.kinevox, *line))


def takes(bench):
    first = write_take(bench.folder(), crowd(bench.bank, 4, 1), _TAKE_FRAMES)
    title = f"`kinevox run` on many takes, each of 4 cameras, 1 person and {_TAKE_FRAMES} frames"
    bench.table(title, "Takes", "Seconds", "Seconds when they are already done")
    for count in (1, bench.size.takes):
        folder = bench.folder()
        names = [shutil.copytree(first, folder / f"take{n}").name for n in range(count)]
        row(count, *(bench.seconds(bench.kinevox, "run", *names, folder=folder) for _ in range(2)))
