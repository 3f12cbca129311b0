"""A download asks its one server for its files, says so first, and is not repeated."""

import json
import os
import re

import timm
from safetensors.torch import save_file
from sealed import sealed

# A process in a network of its own can reach no other's server, so it brings its own.
SERVER = """
import hashlib, http.server, json, logging, os, pathlib, sys, threading

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        asked.append([self.command, self.path, str(self.headers)])
        page = b'<a href="/m-1-py3-none-any.whl">m</a>'
        body = page if self.path.endswith("/") else pathlib.Path("served").read_bytes()
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", "1" * 40)
        self.send_header("X-Repo-Commit", "2" * 40)
        self.end_headers()
        self.wfile.write(body * (self.command == "GET"))
    do_HEAD = do_POST = do_PUT = do_GET
    def log_message(self, *_):
        pass

asked, server = [], http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
url = f"http://127.0.0.1:{server.server_port}"
os.environ.update(PIP_INDEX_URL=url, HF_ENDPOINT=url)
logging.basicConfig(format="%(message)s")
logging.getLogger("kinevox").setLevel(logging.INFO)
exec(sys.argv[1])
download()
first = len(asked)
download()
record = server.server_port, asked[:first], asked[first:]
pathlib.Path("asked.json").write_text(json.dumps(record))
"""
MODELS = """
import platformdirs, pooch, zipfile
from kinevox.inference.downloads import Asset, fetch
from kinevox.inference.download_sources import WebFile, Wheel

platformdirs.user_cache_path = lambda _: pathlib.Path("cache").resolve()
with zipfile.ZipFile("served", "w") as archive:
    archive.writestr("m-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: m\\nVersion: 1\\n")
    archive.writestr("m-1.dist-info/WHEEL", "Wheel-Version: 1.0\\n")
sha256 = pooch.file_hash("served")
sources = Wheel("m-1-py3-none-any.whl", sha256), WebFile((f"{url}/net.onnx",))
download = lambda: fetch([Asset(source.filename, sha256, source) for source in sources])
"""
TRUNK = """
from kinevox.networks.extractor import _timm_trunk
from dataclasses import replace
from kinevox.inference.weights import LIMB_DEPTH, Weights

shape = Weights.open().model(LIMB_DEPTH).preset.extractor
download = lambda: _timm_trunk(replace(shape, trunk="test_efficientnet.r160_in1k"), True)
"""


def requests_of(folder, code, **variables):
    run = sealed(folder, "-c", SERVER, code, loopback=True, **variables)
    assert run.status == 0, run.said
    port, first, second = json.loads((folder / "asked.json").read_text())
    assert (run.outside, {to for _, to in run.reached} - {None}) == (set(), {port})
    assert {method for method, _, _ in first} <= {"GET", "HEAD"}
    assert second == []
    return first, re.findall(r"(?m)^Downloading (\S+)", run.said)


def test_pip_and_pooch_ask_only_for_the_announced_files(tmp_path):
    asked, announced = requests_of(tmp_path, MODELS, PIP_CONFIG_FILE=os.devnull)
    assert [path for _, path, _ in asked] == ["/m/", "/m-1-py3-none-any.whl", "/net.onnx"]
    assert announced == ["m-1-py3-none-any.whl", "net.onnx"]


def test_a_trunks_weights_come_with_no_token_and_no_telemetry(tmp_path):
    trunk = "test_efficientnet.r160_in1k"
    save_file(timm.create_model(trunk).state_dict(), tmp_path / "served")
    asked, announced = requests_of(tmp_path, TRUNK, HF_HOME=tmp_path / "hub", HF_TOKEN="made-up")
    assert {path for _, path, _ in asked} == {f"/timm/{trunk}/resolve/main/model.safetensors"}
    assert not [headers for _, _, headers in asked if re.search("made-up|torch|agent/", headers)]
    assert announced == [f"timm/{trunk}"]
