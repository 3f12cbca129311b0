"""The seal itself must notice and stop an attempt, or the other tests here would show nothing."""

import select
import socket

import pytest
from sealed import sealed, watches_native_code

IN_A_CHILD = "import subprocess, sys; subprocess.run([sys.executable, '-c', sys.argv[1]])"
# Straight through the C library, as a compiled extension would.
NATIVELY = """
import ctypes, socket, struct
address = struct.pack("=H", socket.AF_INET) + struct.pack("!H4B8x", {port}, 127, 0, 0, 1)
libc = ctypes.CDLL(None)
own = libc.socket(socket.AF_INET, socket.{kind}, 0)
libc.{call}
"""


@pytest.fixture(params=["SOCK_STREAM", "SOCK_DGRAM"])
def server(request):
    with socket.socket(type=getattr(socket, request.param)) as listener:
        listener.bind(("127.0.0.1", 0))
        if listener.type == socket.SOCK_STREAM:
            listener.listen()
        yield listener


def was_reached(server):
    return bool(select.select([server], [], [], 0.1)[0])


def test_a_childs_attempt_is_recorded_and_arrives_only_if_it_is_let_through(server, tmp_path):
    address, kind = server.getsockname(), server.type.name
    call = f"connect({address})" if kind == "SOCK_STREAM" else f"sendto(b'x', {address})"
    code = f"import socket; socket.socket(type=socket.{kind}).{call}"
    for loopback in (False, True):
        run = sealed(tmp_path, "-c", IN_A_CHILD, code, loopback=loopback, native=False)
        assert run.reached == {address}
        assert was_reached(server) == loopback


def test_looking_up_a_name_is_recorded_and_stopped(tmp_path):
    run = sealed(tmp_path, "-c", "import socket; socket.getaddrinfo('localhost', 0)")
    assert (run.reached, "sealed off" in run.said) == ({("localhost", None)}, True)


@pytest.mark.skipif(not watches_native_code(), reason="needs strace and network namespaces")
def test_native_code_passes_the_hook_but_is_recorded_and_stopped_by_the_system(server, tmp_path):
    address, kind = server.getsockname(), server.type.name
    calls = {"SOCK_STREAM": "connect(own, address, 16)"}
    call = calls.get(kind, "sendto(own, b'x', 1, 0, address, 16)")
    code = NATIVELY.format(port=address[1], kind=kind, call=call)
    assert sealed(tmp_path, "-c", IN_A_CHILD, code).reached == {address}
    assert not was_reached(server)
    assert sealed(tmp_path, "-c", IN_A_CHILD, code, native=False).reached == set()
    assert was_reached(server)
