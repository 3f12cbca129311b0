"""Network cameras on this machine's loopback, each of which films one still picture."""

import base64
import re
import socket
import struct
import time
from contextlib import suppress
from fractions import Fraction
from itertools import count
from threading import Event, Thread

import av
import cv2

FPS, GOP = 15, 5


def h264(picture):
    """A key frame and those that follow it, which can be sent over and over."""
    codec = av.CodecContext.create("libx264", "w")
    codec.height, codec.width = picture.shape[:2]
    codec.pix_fmt, codec.framerate, codec.time_base = "yuv420p", FPS, Fraction(1, FPS)
    codec.options = {"preset": "ultrafast", "tune": "zerolatency", "crf": "18"}
    frames = [av.VideoFrame.from_ndarray(picture, format="rgb24") for _ in range(GOP)]
    return [bytes(packet) for frame in [*frames, None] for packet in codec.encode(frame)]


def write_video(path, pictures, fps=FPS):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", fps, {"preset": "ultrafast", "crf": "18"})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
    return path


class NetworkCamera:
    """`kind` is rtsp, http (MJPEG), or tcp or udp (MPEG-TS). It can `stall` and `hang_up`."""

    def __init__(self, kind, picture, login=None):
        self._kind, self._login, self._closed = kind, login, Event()
        self.stall = self.hang_up = False
        self.show(picture)
        self._socket = socket.socket(
            type=socket.SOCK_DGRAM if kind == "udp" else socket.SOCK_STREAM
        )
        self._socket.bind(("127.0.0.1", 0))
        self.port = self._socket.getsockname()[1]
        self.url = f"{kind}://127.0.0.1:{self.port}" + ("/video" * (kind in ("rtsp", "http")))
        if kind == "udp":
            self._socket.close()  # the port is now free for the receiver
        else:
            self._socket.listen()
            self._socket.settimeout(0.1)
        self._thread = Thread(target=self._udp if kind == "udp" else self._accept, daemon=True)
        self._thread.start()

    def show(self, picture):
        self._packets, self._size = h264(picture), picture.shape[1::-1]
        self._jpeg = cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._thread.join()
        self._socket.close()

    def _ticks(self):
        """On a clock that all cameras share."""
        for number in count():
            if self._closed.wait(-time.monotonic() % (1 / FPS)) or self.hang_up:
                return
            if not self.stall:
                yield number

    def _accept(self):
        while not self._closed.is_set():
            with suppress(OSError, av.FFmpegError), self._socket.accept()[0] as client:
                client.settimeout(5)
                if not self.hang_up:
                    getattr(self, f"_{self._kind}")(client)

    def _tcp(self, client):
        self._mpegts(client.makefile("wb", 0))

    def _udp(self):
        self._mpegts(f"{self.url}?pkt_size=1316")

    def _mpegts(self, target):
        with av.open(target, "w", "mpegts", options={"flush_packets": "1"}) as container:
            stream = container.add_mux_stream(
                "h264", FPS, width=self._size[0], height=self._size[1]
            )
            for number in self._ticks():
                packet = av.Packet(self._packets[number % GOP])
                packet.stream, packet.time_base = stream, Fraction(1, FPS)
                packet.pts = packet.dts = number
                packet.is_keyframe = number % GOP == 0
                container.mux(packet)

    def _http(self, client):
        request = _request(client)
        if self._login and base64.b64encode(self._login.encode()).decode() not in request:
            client.sendall(
                b'HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic realm="a"\r\n'
                b"Connection: close\r\n\r\n"
            )
            return
        client.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=b\r\n")
        for _ in self._ticks():
            head = b"\r\n--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
            client.sendall(head % len(jpeg := self._jpeg) + jpeg)

    def _rtsp(self, client):
        method = None
        while method != "PLAY":
            if not (request := _request(client)):
                return
            method, body = request.split()[0], ""
            if method == "DESCRIBE":
                body = "v=0\r\ns=a\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
            headers = [
                "RTSP/1.0 200 OK",
                re.search(r"CSeq: \d+", request)[0],
                "Session: 1",
                "Transport: RTP/AVP/TCP;unicast;interleaved=0-1",
                f"Content-Length: {len(body)}",
            ]
            client.sendall("\r\n".join([*headers, "", body]).encode())
        sequence = count()
        for number in self._ticks():
            units = re.split(b"\0?\0\0\1", self._packets[number % GOP])[1:]
            for unit in units:
                marker = 128 * (unit is units[-1])
                stamp = number * 90_000 // FPS
                rtp = struct.pack("!BBHII", 128, 96 + marker, next(sequence), stamp, 1) + unit
                client.sendall(struct.pack("!cBH", b"$", 0, len(rtp)) + rtp)


def _request(client):
    data = b""
    while not data.endswith(b"\r\n\r\n") and (more := client.recv(1)):
        data += more
    return data.decode()


def until(items, condition, patience_s=120):
    """The first item that meets the condition. The patience only keeps a failure from hanging."""
    deadline = time.monotonic() + patience_s
    for item in items:
        if condition(item):
            return item
        assert time.monotonic() < deadline, "it never happened"
    raise AssertionError("the items ended first")
