"""Runs `kinevox live` on a recording's videos, served as 30 fps streams on this machine.

python benchmarks/live.py RECORDING [--seconds 300] [OPTIONS OF kinevox live]

Each video is encoded once as a camera would, and then sent as MPEG-TS over TCP by another process.
It plays forwards and backwards, so that nobody jumps. Run it on an idle Linux machine.
"""

import argparse
import json
import multiprocessing
import os
import pickle
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from fractions import Fraction
from itertools import count, islice
from pathlib import Path

import av
import numpy as np
from websockets.sync.client import connect

from kinevox import open_recording

FPS = 30
MAX_IMAGES = 90  # of each video, which are held in memory to be reversed
ENCODER = {"preset": "veryfast", "tune": "zerolatency", "g": str(FPS)}
PARTS = 10  # of the run, each a row of the table


def encoded(path):
    """A video's size, and the H.264 packets of one round trip through it."""
    with av.open(path) as video:
        step = max(round(video.streams.video[0].guessed_rate / FPS), 1)
        images = list(islice(video.decode(video=0), 0, step * MAX_IMAGES, step))
    codec = av.CodecContext.create("libx264", "w")
    codec.width, codec.height, codec.pix_fmt = images[0].width, images[0].height, "yuv420p"
    codec.framerate, codec.time_base, codec.options = FPS, Fraction(1, FPS), ENCODER
    codec.thread_count = 1
    packets = []
    for number, image in enumerate(images + images[-2:0:-1]):
        image.pts, image.time_base, image.pict_type = number, codec.time_base, 0
        packets += codec.encode(image)
    packets += codec.encode()
    return (codec.width, codec.height), [(bytes(p), p.is_keyframe) for p in packets]


def serve(listeners, videos):
    """All the cameras in sync, until the receiver leaves."""
    length = min(len(packets) for _, packets in videos)
    with suppress(OSError, av.FFmpegError), ExitStack() as stack:
        streams = []
        for listener, ((width, height), _) in zip(listeners, videos, strict=True):
            client = listener.accept()[0]
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            output = av.open(
                client.makefile("wb", 0), "w", "mpegts", options={"flush_packets": "1"}
            )
            streams.append(
                stack.enter_context(output).add_mux_stream("h264", FPS, width=width, height=height)
            )
        start = time.monotonic()
        for number in count():
            time.sleep(max(start + number / FPS - time.monotonic(), 0))
            for stream, (_, packets) in zip(streams, videos, strict=True):
                data, is_key = packets[number % length]
                packet = av.Packet(data)
                packet.stream, packet.time_base, packet.is_keyframe = (
                    stream,
                    Fraction(1, FPS),
                    is_key,
                )
                packet.pts = packet.dts = number
                stream.container.mux(packet)


def usage(process):
    """Resident megabytes and CPU seconds."""
    stat = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    page, tick = os.sysconf("SC_PAGE_SIZE"), os.sysconf("SC_CLK_TCK")
    return int(stat[21]) * page / 1e6, (int(stat[11]) + int(stat[12])) / tick


def served_at(process):
    for line in process.stderr:
        if "ws://" in line:
            return line.split()[-1]
        print(line, end="")
    raise SystemExit(1)


def listen(url, process, seconds):
    """Prints a row for each part of the run, and one for all of it."""
    print("| Until, s | Memory, MB | Processed | Dropped | With a person | Views missing |", end="")
    print(" CPU-ms a frame | Delay, ms: median | 95% | Longest |\n" + "| --- " * 10 + "|")
    rows, parts, now = [], [], None
    with connect(url, proxy=None) as client:
        client.recv()
        parts.append((0, usage(process)[1]))
        for text in client:
            received, message = time.time(), json.loads(text)
            delay = 1000 * (received - message["arrived"])
            rows.append((message["frame"], bool(message["people"]), len(message["absent"]), delay))
            if message["time"] >= seconds * len(parts) / PARTS:
                now = usage(process)
                report(f"{message['time']:.0f}", rows, parts[-1], *now)
                parts.append((len(rows), now[1]))
                if len(parts) > PARTS:
                    break
    report("All", rows, parts[0], *now)


def report(label, rows, since, megabytes, cpu_s):
    first, cpu_before = since
    frames, peopled, absent, delays = np.array(rows[first:]).T
    dropped = frames[-1] - (rows[first - 1][0] if first else -1) - len(frames)
    cpu_ms = 1000 * (cpu_s - cpu_before) / len(frames)
    counts = (megabytes, len(frames), dropped, peopled.sum(), absent.sum(), cpu_ms)
    cells = (f"{value:.0f}" for value in (*counts, *np.percentile(delays, [50, 95, 100])))
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("recording", type=Path, help="a folder with a calibration and videos")
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--cache", type=Path, help="a file that keeps this recording's packets")
    arguments, options = parser.parse_known_args()
    sources = open_recording(arguments.recording, prefer_images=True).sources
    if arguments.cache and arguments.cache.exists():
        videos = pickle.loads(arguments.cache.read_bytes())
    else:
        videos = list(map(encoded, sources.values()))
        if arguments.cache:
            arguments.cache.write_bytes(pickle.dumps(videos))
    for name, ((width, height), packets) in zip(sources, videos, strict=True):
        rate = 8e-6 * FPS * np.mean([len(data) for data, _ in packets])
        print(f"{name}: {width}x{height}, {rate:.1f} Mbit/s")
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in videos]
    server = multiprocessing.Process(target=serve, args=(listeners, videos), daemon=True)
    server.start()
    ports = (listener.getsockname()[1] for listener in listeners)
    urls = [f"{name}=tcp://127.0.0.1:{port}" for name, port in zip(sources, ports, strict=True)]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "kinevox", "live", *urls, "--websocket", "0", *options]
        command += ["--calibration", arguments.recording, "-o", Path(folder, "take.npz")]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                listen(served_at(process), process, arguments.seconds)
                print(f"\nThe server took {usage(server)[1]:.1f} CPU seconds.")
            finally:
                process.terminate()
                print(process.stderr.read())


if __name__ == "__main__":
    main()
