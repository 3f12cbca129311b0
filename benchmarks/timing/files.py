"""Each reader, each output and each edit."""

from collections import deque
from contextlib import suppress
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from from_tests import load, tool_files
from kinematics.labelled import LabelledGait

import kinevox
from kinevox.core.skeleton import COCO_JOINTS, JOINT_NAMES
from kinevox.formats.calibrations import read_calibration
from kinevox.formats.exports.trials import write_trials
from kinevox.outputs import export_endings
from timing.bench import counted, row
from timing.scenes import crowd, keypoints, result_of

_CAMERAS = (4, 128)
_READ_FRAMES = 5000  # the last of a file, which would show a cost that grows with its length
_SMALL_IMAGE = (48, 64, 3)  # so that the container's cost is not lost in the decoder's
_KEY_FRAMES_EVERY = 100
_MAX_LINKS = 1000  # to one file, on NTFS. Links are far quicker to make and delete than files.
_TIMED_APART = (".mp4", ".fbx")
_SLOW_FRAMES = 3000  # at most, for what takes a millisecond a frame
_CROWD, _CROWD_FRAMES = 30, 100


def calibrations(bench):
    camera = crowd(bench.bank, 1, 1, 1).rig.cameras[0]
    bench.table("Reading a calibration, ms", "Format", *(counted(n, "camera") for n in _CAMERAS))
    for write in tool_files.CALIBRATIONS:
        rigs = ([replace(camera, name=f"cam{n}") for n in range(count)] for count in _CAMERAS)
        paths, name = [write(bench.folder(), rig) for rig in rigs], write.__name__.replace("_", " ")
        row(name, *(1000 * bench.median(read_calibration, path) for path in paths))


def readers(bench):
    take, lengths = crowd(bench.bank, 1, 1), bench.size.file_frames

    def whole_file(write, **options):
        return lambda folder, frames: write(folder, "cam", keypoints(take, 0, frames), **options)

    def file_a_frame(write):
        def written(folder, frames):
            write(folder, "cam", {0: keypoints(take, 0)[0]})
            _repeat(next(folder.rglob("*.json")), frames)

        return written

    bench.table(
        "Reading one camera's footage of one person",
        "Format",
        *(f"Opening {frames:,} frames, s" for frames in lengths),
        *(f"A frame of {frames:,}, ms" for frames in lengths),
    )
    for name, write in {
        "OpenPose": file_a_frame(tool_files.openpose),
        "EasyMocap": file_a_frame(tool_files.easymocap_annots),
        "MMPose, a file a frame": file_a_frame(tool_files.mmpose_images),
        "MMPose": whole_file(tool_files.mmpose),
        "COCO results, AlphaPose": whole_file(tool_files.coco),
        "DeepLabCut": whole_file(tool_files.deeplabcut, points=JOINT_NAMES[:COCO_JOINTS]),
        "H.264 video, 64x48": _write_video,
        "JPEG images, 64x48": _write_images,
    }.items():
        opening, reading = [], []
        for frames in lengths:
            write(folder := bench.folder(), frames)
            seconds, recording = bench.once(kinevox.open_recording, folder, uncalibrated=True)
            opening.append(seconds)
            reading.append(_frame_ms(bench, recording, min(frames, _READ_FRAMES)))
        row(name, *opening, *reading)
    seconds, lab = bench.once(kinevox.open_recording, bench.data / "lab")
    each_ms = _frame_ms(bench, lab, bench.size.real_frames or lab.count()) / len(lab.rig)
    row("H.264 video, 1080x1920", seconds / len(lab.rig), "", each_ms, "")


def exporters(bench):
    walk, results = _walks(bench)
    bench.table("`kinevox.save` of a fitted walk, seconds", "Name", *results)

    def saving(label, ending, results, **options):
        path = bench.folder() / f"a{ending}"
        kinevox.save(_repeated(walk, 2), path, **options)  # imports its library
        row(label, *(bench.seconds(kinevox.save, each, path, **options) for each in results))

    for ending in export_endings():
        if ending not in _TIMED_APART:
            saving(f"`NAME{ending}`", ending, results.values())
    with_hands = load("fingers").with_hands
    saving("`NAME.glb` with fingers", ".glb", map(with_hands, results.values()))
    hero = bench.scratch / "hero.glb"
    kinevox.save(walk, hero)
    saving("`NAME.glb` with a character", ".glb", results.values(), character=hero)
    brief = [_repeated(walk, min(frames, _SLOW_FRAMES)) for frames in bench.size.file_frames]
    lengths = " and ".join(f"{len(each):,}" for each in brief)
    bare = (replace(each, rotations=np.nan * each.rotations) for each in brief)
    saving(f"`NAME.mot` from joints alone, of {lengths} frames", ".mot", bare)
    try:
        saving(f"`NAME.fbx`, of {lengths} frames", ".fbx", brief)
    except kinevox.KinevoxError as error:
        row("`NAME.fbx`", str(error))
    saved = _saved(bench, results.values(), ".npz")
    row("`kinevox.load`", *(bench.seconds(kinevox.load, path) for path in saved))


def edits(bench):
    (walk, results), table = _walks(bench), bench.scratch / "trials.csv"
    bench.table("Edits of a fitted walk, seconds", "Option", *results)

    def rejoined(result):
        later = result.frame > result.frame[-1] / 2
        return kinevox.join_tracks(replace(result, track=2 * result.track + later), [0, 1])

    for label, job in {
        "`--frames`": lambda result: kinevox.trim(result, "1s"),
        "`--join`": rejoined,
        "`--rate 30`": lambda result: kinevox.resample(result, 30),
        "`--in-place`": kinevox.in_place,
        "`swap_sides`": lambda result: kinevox.swap_sides(result, 0),
        "A row of `--table`": lambda result: write_trials([("a", result)], table),
    }.items():
        job(walk)  # imports its library
        row(label, *(bench.seconds(job, result) for result in results.values()))


def report(bench):
    """The browser's work is in other processes, so this always counts the wall clock."""
    results, clock = _walks(bench)[1], replace(bench, cpu=False)
    paths = _saved(bench, results.values(), ".html")
    clock.table("The report in headless Chromium", "Of a fitted walk", *results)
    row("Size, MB", *(path.stat().st_size / 1e6 for path in paths))

    def shown(path):
        page.goto(path.as_uri())
        page.locator(".time strong:not(:empty)").wait_for()

    with suppress(pytest.skip.Exception), load("pages").browsing() as page:  # if there is one
        shown(paths[0])  # starts the renderer
        row("Opening, s", *(clock.seconds(shown, path) for path in paths))


def previews(bench):
    bench.table("Previews, ms a frame", "Of", "`.mp4`", "`.rrd`")

    def timed(label, result, recording=None):
        paths = (bench.folder() / name for name in ("a.mp4", "a.rrd"))
        times = (bench.seconds(kinevox.save, result, path, recording) for path in paths)
        row(label, *(1000 * seconds / len(result.processed_frames) for seconds in times))

    kinevox.save(result_of(crowd(bench.bank, 1, 1), 2), bench.scratch / "a.rrd")  # imports Rerun
    for cameras, people in ((1, 1), (4, 3), (16, 30)):
        result = result_of(crowd(bench.bank, cameras, people), bench.size.steps)
        label = f"{counted(cameras, 'camera')} and {counted(people, 'person', 'people')}"
        timed(f"{label}, with no footage", result)
    lab = kinevox.open_recording(bench.data / "lab")
    timed("The demo clip", kinevox.run(lab, frames=(0, bench.size.steps)), lab)


def _walks(bench):
    """A treadmill walk with its fitted body, and by their labels, results that repeat it."""
    walk = LabelledGait.of_c3d(bench.data / "gait" / "treadmill.c3d").walk.filmed(3).run()
    results = {f"{frames:,} frames": _repeated(walk, frames) for frames in bench.size.file_frames}
    many = _repeated(walk, _CROWD_FRAMES, _CROWD)
    return walk, results | {f"{_CROWD_FRAMES} frames of {_CROWD} people": many}


def _repeated(walk, frames, people=1):
    frame, track = np.indices((frames, people)).reshape(2, -1)
    rows = {key: getattr(walk, key)[frame % len(walk)] for key in walk.columns}
    rows |= {"frame": frame, "time": frame / walk.metadata.fps, "track": track}
    return replace(walk, **rows, processed_frames=np.arange(frames))


def _saved(bench, results, ending):
    paths = [bench.folder() / f"a{ending}" for _ in results]
    for result, path in zip(results, paths, strict=True):
        kinevox.save(result, path)
    return paths


def _frame_ms(bench, recording, count):
    frames = recording.frames(recording.numbers[-count])
    return 1000 * bench.seconds(deque, frames, 0) / count


def _repeat(file, frames):
    data = file.read_bytes()
    file.unlink()
    for start in range(0, frames, _MAX_LINKS):
        first = file.with_stem(f"{start:06}")
        first.write_bytes(data)
        for number in range(start + 1, min(start + _MAX_LINKS, frames)):
            file.with_stem(f"{number:06}").hardlink_to(first)


def _images(count):
    return np.random.default_rng(0).integers(0, 255, (count, *_SMALL_IMAGE), np.uint8) // 16


def _write_images(folder, frames):
    jpeg = cv2.imencode(".jpg", _images(1)[0])[1].tobytes()
    _repeat(tool_files.put(folder / "cam" / "0.jpg", jpeg), frames)


def _write_video(folder, frames):
    """One group of pictures, encoded once and stored again and again."""
    with av.open(folder / "cam.mp4", "w") as file:
        stream = file.add_stream("libx264", 30, {"bf": "0"})
        stream.codec_context.height, stream.codec_context.width, _ = _SMALL_IMAGE
        images = map(av.VideoFrame.from_ndarray, _images(_KEY_FRAMES_EVERY))
        group = [packet for image in (*images, None) for packet in stream.encode(image)]
        for number in range(frames):
            model = group[number % len(group)]
            packet = av.Packet(bytes(model))
            packet.stream, packet.time_base = stream, model.time_base
            packet.pts = packet.dts = number
            packet.duration, packet.is_keyframe = 1, model.is_keyframe
            file.mux(packet)
