"""Opens a webcam or a network stream, such that it hands over each image at once."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import av
from av.container import InputContainer

from kinevox.formats.video.container import open_container
from kinevox.live.address import LOOPBACK
from kinevox.live.sources import CameraSource

# How long an answer may take, and how long a connection may then be silent before it is made anew.
_CONNECT_S, _SILENCE_S = 10.0, 3.0
# Not `fflags=nobuffer`: it loses the first key frame, and late images are dropped anyway.
_STREAM_OPTIONS = {
    "analyzeduration": "500000",  # microseconds, and by default five seconds
    "max_delay": "100000",  # microseconds to wait for an RTP packet that is out of order
}
_RTSP_OPTIONS = {
    "rtsp_flags": "prefer_tcp",  # a packet lost over UDP smears all images up to a key frame
    "allowed_media_types": "video",
}
# PyAV warns of any option that a stream has no use for.
_SCHEME_OPTIONS = {"rtsp": _RTSP_OPTIONS, "rtsps": _RTSP_OPTIONS, "udp": {"overrun_nonfatal": "1"}}


@dataclass(frozen=True)
class Mode:
    """What to ask of a webcam. A network camera sends what it was set to."""

    size: tuple[int, int]
    fps: float


def connect(source: CameraSource, mode: Mode) -> InputContainer:
    """An error from here quotes the address, so only its `strerror` may be shown."""
    if source.kind == "stream":
        # Whatever the address says, FFmpeg would listen for UDP on every interface.
        here = source.label.startswith((f"udp://{LOOPBACK}:", "udp://localhost:"))
        options = _STREAM_OPTIONS | _SCHEME_OPTIONS.get(source.label.partition(":")[0], {})
        return _open(source.address, None, options | ({"localaddr": LOOPBACK} if here else {}))
    driver, device = _webcam(source.address)
    for options in _wishes(driver, mode):
        with suppress(av.FFmpegError):
            return _open(device, driver, options)
    return _open(device, driver, {})


def _open(address: str, driver: str | None, options: dict[str, str]) -> InputContainer:
    timeout = (_CONNECT_S, _SILENCE_S)
    return open_container(address, driver, container_options=options, timeout=timeout)


def _webcam(address: str) -> tuple[str, str]:
    """FFmpeg's driver on this system, and its name for the webcam of that number or path."""
    if sys.platform == "darwin":
        return "avfoundation", f"{address}:none"
    if sys.platform == "win32":
        devices = av.enumerate_input_devices("dshow")
        names = [device.name for device in devices if "video" in device.media_types]
        if int(address) >= len(names):
            raise OSError(0, f"there are {len(names)} webcams, counted from 0")
        return "dshow", f"video={names[int(address)]}"
    return "v4l2", f"/dev/video{address}" if address.isdecimal() else address


def _wishes(driver: str, mode: Mode) -> Iterator[dict[str, str]]:
    """The best first. A driver refuses a mode that the webcam lacks."""
    size, rate = {"video_size": "{}x{}".format(*mode.size)}, {"framerate": f"{mode.fps:g}"}
    if driver == "v4l2":
        # Uncompressed, USB carries only a few large images a second.
        yield size | rate | {"input_format": "mjpeg"}
    yield from (size | rate, size, rate)
