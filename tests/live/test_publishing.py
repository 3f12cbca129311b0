import json
import socket
import time
import tracemalloc
from contextlib import suppress
from dataclasses import replace
from itertools import count

import numpy as np
import psutil
import pytest
from pythonosc.osc_packet import OscPacket
from results import dancer, result_with, without
from streams import until
from studio import ring, walk
from websockets.exceptions import ConnectionClosedOK, InvalidStatus
from websockets.sync.client import connect

from kinevox import JOINT_NAMES, SEGMENT_NAMES, Frame, KinevoxError, Pose
from kinevox.core.skeleton import FEET
from kinevox.display import viewer
from kinevox.display.drawing import LINES
from kinevox.live.osc import OscSender
from kinevox.live.update import Update
from kinevox.live.viewing import Viewer
from kinevox.live.websocket import WebSocketServer

JOINTS, RIG = walk(1)[0].astype(np.float32), ring(2)
BODY = {k: getattr(result_with([dancer(1)]), k)[0] for k in ("rotations", "contact", "sigma_m")}
POSE = Pose(
    3, without(JOINTS, FEET), np.full(23, 0.5, np.float32), np.full(23, 2, np.uint8), **BODY
)


def update(number, poses=(POSE,)):
    frame = Frame(number, number / 30, (np.zeros((1, 1, 3), np.uint8), None))
    return Update(frame, list(poses), 1e9, RIG, 30.0)


def received(client):
    text = client.recv(60)
    assert isinstance(text, str)
    return json.loads(text, parse_constant=pytest.fail)


def joined(server, **options):
    """A client, once the server has answered it."""
    client = connect(server.url, proxy=None, **options).__enter__()
    client.ping().wait(60)
    return client


def test_a_client_gets_a_greeting_then_strict_json_up_to_the_last_frame_and_a_clean_close():
    with WebSocketServer(0) as server:
        assert server.url.startswith("ws://127.0.0.1:")
        client = joined(server)
        server.send(update(6))
        server.send(update(9, []))
    with client:
        hello, first, last = (received(client) for _ in range(3))
        with pytest.raises(ConnectionClosedOK):
            client.recv(60)
    assert (hello["joint_names"], hello["cameras"]) == (list(JOINT_NAMES), ["cam0", "cam1"])
    [person] = first.pop("people")
    assert first == {"type": "frame", "frame": 6, "time": 0.2, "arrived": 1e9, "absent": ["cam1"]}
    assert (person["track"], person["joints"][17], person["views"][0]) == (3, [None] * 3, 2)
    np.testing.assert_allclose(person["joints"][:17], JOINTS[:17], atol=1e-6)
    assert hello["segment_names"] == list(SEGMENT_NAMES)
    for key, values in BODY.items():
        np.testing.assert_allclose(person[key], values, atol=1e-6)
    assert (last["frame"], last["people"]) == (9, [])


def test_hands_are_in_the_stream_only_if_the_run_looks_for_them():
    hands = np.array([np.full((21, 3), np.nan), np.ones((21, 3))], np.float32)
    with WebSocketServer(0) as server, joined(server) as client:
        server.send(replace(update(0, [replace(POSE, hands=hands)]), has_hands=True))
        server.send(update(1))
        hello, first, second = (received(client) for _ in range(3))
    assert hello["hand_point_names"][4] == "thumb_tip"
    assert first["people"][0]["hands"] == [[[None] * 3] * 21, [[1] * 3] * 21]
    assert "hands" not in second["people"][0]


@pytest.mark.parametrize("origin", ["https://pages.example", "http://localhost:1", "null"])
def test_a_web_page_is_refused_unless_its_origin_is_named(origin):
    with WebSocketServer(0) as server, pytest.raises(InvalidStatus, match="403"):
        joined(server, origin=origin)
    with (
        WebSocketServer(0, [f"{origin.upper()}/"]) as server,
        joined(server, origin=origin) as page,
    ):
        server.send(update(0))
        assert received(page)["type"] == "hello"


def test_a_client_that_never_reads_costs_no_memory_and_holds_nobody_up():
    with WebSocketServer(0) as server, joined(server) as keen:
        stuck = joined(server, max_queue=1, close_timeout=0)
        tracemalloc.start()
        for number in range(120):  # 2 MB in all
            server.send(update(number, [POSE] * 8))
            until((keen.recv(60) for _ in count()), lambda text: "people" in text)
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert held < 7e5
        caught_up = [received(stuck)]
        while caught_up[-1].get("frame") != 119:
            caught_up.append(received(stuck))
        assert len(caught_up) < 100
        for number in range(120, 240):  # and now it is stuck as the server closes
            server.send(update(number, [POSE] * 8))
    stuck.close()


def test_a_port_that_is_taken_or_mistyped_is_named():
    with WebSocketServer(0) as server, pytest.raises(KinevoxError, match=r"in use.*--websocket"):
        WebSocketServer(server.url.removeprefix("ws://"))
    with pytest.raises(KinevoxError, match="--osc 99999 is not an address"):
        OscSender(99999)


def test_osc_gives_each_person_one_datagram_that_needs_no_fragments():
    whole = replace(POSE, track=10**9, joints=JOINTS)
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(60)
        with OscSender(f"localhost:{receiver.getsockname()[1]}") as sender:
            sender.send(update(15, [POSE, whole]))
        datagrams = [receiver.recv(65_536) for _ in range(3)]
    assert max(map(len, datagrams)) <= 1472
    got = {m.message.address: m.message.params for d in datagrams for m in OscPacket(d).messages}
    assert got.pop("/kinevox/frame") == [15, 0.5, 3, 10**9]
    assert got["/kinevox/3/left_wrist"] == pytest.approx([*JOINTS[9], 0.5])
    assert len(got) == 17 + 23


@pytest.mark.filterwarnings("ignore:RRD file has no footer")
def test_the_viewer_is_sent_the_skeletons_and_closes_with_the_run(tmp_path, monkeypatch):
    from rerun.chunk import RrdReader

    # With --save, the real viewer opens no window and writes down what it is sent.
    scene = tmp_path / "a.rrd"
    monkeypatch.setattr(viewer, "_VIEWER", [*viewer._VIEWER, "--save", scene])
    monkeypatch.setenv("DISPLAY", "stand-in")

    def bones(number):
        window.send(update(number))
        time.sleep(0.2)
        with suppress(Exception):  # the file is not whole yet
            for chunk in RrdReader(scene).stream():
                if chunk.entity_path == "/world/people/bones" and not chunk.is_static:
                    return chunk.to_record_batch()["LineStrips3D:strips"][0].as_py()
        return None

    before = set(psutil.Process().children(recursive=True))
    with Viewer() as window:
        lines = until(map(bones, count()), bool, 40)
        started = set(psutil.Process().children(recursive=True)) - before
    _, left = psutil.wait_procs(started, 5)
    assert len(started) > 1 and {each.status() for each in left} <= {psutil.STATUS_ZOMBIE}
    np.testing.assert_allclose(lines, JOINTS[LINES[(LINES < 17).all(1)]], atol=1e-6)
