"""Checks long recordings at full size, with `kinevox run` as a process of its own.

python benchmarks/endurance.py memory DATA [--frames 1200,12000] [--layouts folders,files]
python benchmarks/endurance.py video DATA [--minutes 1,10] [--fps 60]
python benchmarks/endurance.py kills DATA [--count 20] [--frames 600] [--video]
python benchmarks/endurance.py disk DATA [--on FOLDER]

The takes are Shelf's keypoints and the lab's videos, played forwards and backwards. `video` also
resumes its last run from a copy of its work, as a kill would have left it. `--on` names a folder on
a small disk, which is filled up. Without it, the size of a file is limited instead.
It needs Linux or macOS, and exits with 1 if a check fails.
"""

import argparse
import filecmp
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Timer

import av

MAX_EXTRA_MB, MAX_TIME_RATIO = 100, 1.1
COPIED_AT = 0.7  # of the time that the last run is expected to take
OUTPUTS = ("take.sightings", "take.npz", "take.csv")
RESULT = OUTPUTS[1:2]


def to_and_fro(items):
    return [*items, *items[-2:0:-1]]


def keypoint_take(data, folder, frames, layout="folders"):
    """Five cameras, with a file for each frame or for each camera."""
    folder.mkdir()
    shutil.copyfile(data / "shelf" / "calibration.json", folder / "calibration.json")
    for camera in sorted((data / "shelf" / "keypoints").iterdir()):
        texts = to_and_fro([path.read_text() for path in sorted(camera.iterdir())])
        numbered = enumerate(islice(cycle(texts), frames))
        if layout == "folders":
            (folder / camera.name).mkdir()
            for number, text in numbered:
                (folder / camera.name / f"{number:06}.json").write_text(text)
            continue
        with (folder / f"{camera.name}.json").open("w") as file:
            opening = "["
            for number, text in numbered:
                for person in json.loads(text)["people"]:
                    row = {"image_id": number, "keypoints": person["pose_keypoints_2d"]}
                    file.write(opening + json.dumps(row))
                    opening = ","
            file.write("]")
    return folder


def video_take(data, folder, frames, fps):
    """Four cameras in full HD. One round is encoded, and its packets are repeated."""
    folder.mkdir()
    shutil.copyfile(data / "lab" / "Calib.qca.txt", folder / "Calib.qca.txt")
    for path in sorted((data / "lab" / "videos").iterdir()):
        with av.open(path) as source, av.open(folder / path.name, "w") as target:
            stream = target.add_stream("libx264", fps, options={"preset": "ultrafast", "g": "30"})
            own = source.streams.video[0]
            images = list(source.decode(own))
            stream.codec_context.width = images[0].width
            stream.codec_context.height = images[0].height
            packets = []
            for number, image in enumerate(to_and_fro(images)):
                copy = av.VideoFrame.from_ndarray(image.to_ndarray(), image.format.name)
                copy.pts = number
                packets += stream.encode(copy)
            packets += stream.encode()
            for number, encoded in enumerate(islice(cycle(packets), frames)):
                packet = av.Packet(bytes(encoded))
                packet.stream, packet.time_base = stream, encoded.time_base
                packet.pts, packet.dts, packet.is_keyframe = number, number, encoded.is_keyframe
                target.mux(packet)
    return folder


def start(take, folder, outputs=OUTPUTS, **options):
    """A run that has said its first line. Until then there is no work that a kill could spoil."""
    folder.mkdir(exist_ok=True)
    named = [word for name in outputs for word in ("-o", name)]
    command = [sys.executable, "-m", "kinevox", "run", str(take), *named]
    run = subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True, **options)
    run.stderr.buffer.peek(1)
    return run


def copy_work(run, folder):
    """The files as a kill would leave them now. The run goes on."""
    os.kill(run.pid, signal.SIGSTOP)
    os.waitpid(run.pid, os.WUNTRACED)
    shutil.copytree(folder, folder.with_name("killed"))
    os.kill(run.pid, signal.SIGCONT)


def finish(take, folder, outputs=OUTPUTS, copy_after_s=None):
    """What a whole run says, its peak megabytes, and its seconds of the CPU and of the clock."""
    with start(take, folder, outputs) as run:
        began, copying = time.perf_counter(), Timer(copy_after_s, copy_work, (run, folder))
        copying.start()
        stderr = run.stderr.read()
        copying.cancel()
        _, status, usage = os.wait4(run.pid, 0)
    if status:
        sys.exit(stderr)
    peak_mb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return stderr, peak_mb, usage.ru_utime + usage.ru_stime, time.perf_counter() - began


def growth(label, lengths, make, scratch, resume=False):
    finish(make(scratch / f"{label}-warm", 10), scratch, ["warm.npz"])  # compiles the kernels
    peaks, seconds, frame_s = [], [], None
    for frames in lengths:
        take, whole = make(scratch / f"{label}-{frames}", frames), scratch / f"out-{label}-{frames}"
        copy_after_s = COPIED_AT * frames * frame_s if resume and frames == lengths[-1] else None
        _, peak_mb, cpu_s, clock_s = finish(take, whole, RESULT, copy_after_s)
        frame_s = clock_s / frames
        print(f"{label}, {frames:,} frames: {peak_mb:.0f} MB, {cpu_s:.1f} CPU-s, {clock_s:.1f} s")
        peaks.append(peak_mb)
        seconds.append(cpu_s)
    extra_mb, times = peaks[-1] - peaks[0], seconds[-1] / seconds[0]
    print(f"{label}: {extra_mb:.0f} MB more, and {times:.1f} times the CPU time")
    if resume and not recovers(take, scratch / "killed", whole, "Copied part-way", RESULT):
        return False
    return extra_mb <= MAX_EXTRA_MB and times <= MAX_TIME_RATIO * lengths[-1] / lengths[0]


def memory(arguments, scratch):
    def check(layout):
        def make(folder, frames):
            return keypoint_take(arguments.data, folder, frames, layout)

        return growth(layout, arguments.frames or [1200, 12_000], make, scratch)

    return not [layout for layout in arguments.layouts.split(",") if not check(layout)]


def video(arguments, scratch):
    def make(folder, frames):
        return video_take(arguments.data, folder, frames, arguments.fps)

    lengths = [round(60 * arguments.fps * minutes) for minutes in arguments.minutes]
    return growth("video", lengths, make, scratch, resume=len(lengths) > 1)


def recovers(take, folder, whole, event, outputs=OUTPUTS):
    """Whether all that a stopped run left is whole, and the same command then ends as it should."""

    def are_whole(names):
        return all(filecmp.cmp(folder / name, whole / name, shallow=False) for name in names)

    left = [name for name in outputs if (folder / name).exists()]
    sound = are_whole(left)
    went_on = (
        "resumed" if "Resuming" in finish(take, folder, outputs)[0] else "had nothing to resume"
    )
    same = are_whole(outputs) and {path.name for path in folder.iterdir()} == {*outputs}
    verdict = "the same bytes" if sound and same else "DIFFERENT"
    print(f"{event}: left {len(left)} outputs, {went_on}, {verdict}", flush=True)
    shutil.rmtree(folder)
    return sound and same


def reference(arguments, scratch):
    """A take, and the seconds in which its uninterrupted outputs came to `whole`."""
    place, [frames] = (arguments.data, scratch / "take"), arguments.frames or [600]
    take = (
        video_take(*place, frames, arguments.fps)
        if arguments.video
        else keypoint_take(*place, frames)
    )
    finish(take, scratch / "warm")
    return take, finish(take, scratch / "whole")[-1]


def kills(arguments, scratch):
    (take, seconds), chance, passed = reference(arguments, scratch), random.Random(0), []
    while len(passed) < arguments.count:
        moment, folder = chance.uniform(0, seconds), scratch / "killed"
        with start(take, folder) as run:
            with suppress(subprocess.TimeoutExpired):
                run.wait(moment)
            run.kill()
        if run.returncode == 0:
            shutil.rmtree(folder)
            continue
        passed.append(recovers(take, folder, scratch / "whole", f"Killed at {moment:.1f} s"))
    return all(passed)


def disk(arguments, scratch):
    (take, _), passed = reference(arguments, scratch), []
    needed = (scratch / "whole" / OUTPUTS[0]).stat().st_size
    with TemporaryDirectory(dir=arguments.on or scratch) as place:
        folder, ballast = Path(place, "full"), Path(place, "ballast")
        # In the loop, and then in the first output, which is larger than any of the work's files.
        for room in (
            int(share * needed) for share in ((1.5, 3.2) if arguments.on else (0.5, 0.999))
        ):

            def limit(room=room):
                resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

            if arguments.on:
                with ballast.open("wb") as file:
                    file.write(bytes(shutil.disk_usage(place).free - room))
            with start(take, folder, preexec_fn=None if arguments.on else limit) as run:
                stderr = run.stderr.read()
            ballast.unlink(missing_ok=True)
            print(stderr.splitlines()[-1])
            passed.append(
                run.returncode == 1 and "Make room" in stderr and "Traceback" not in stderr
            )
            passed.append(recovers(take, folder, scratch / "whole", f"Full at {room:,} bytes"))
    return all(passed)


def main():
    checks = {check.__name__: check for check in (memory, video, kills, disk)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("check", choices=checks)
    parser.add_argument("data", type=Path)
    parser.add_argument("--frames", type=lambda text: [*map(int, text.split(","))])
    parser.add_argument("--minutes", type=lambda t: [*map(float, t.split(","))], default="1,10")
    parser.add_argument("--layouts", default="folders,files")
    parser.add_argument("--fps", type=int, default=60)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--video", action="store_true")
    parser.add_argument("--on", type=Path)
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        passed = checks[arguments.check](arguments, Path(scratch))
    sys.exit(0 if passed else "A check failed.")


if __name__ == "__main__":
    main()
