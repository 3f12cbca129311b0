"""The app on loopback, a client for its routes, and a page in Debian's or Google's Chromium."""

import json
import shutil
import threading
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from kinevox.app.server import open_app
from kinevox.cli.summary import summary

PATIENCE_S = 300  # for what must happen, on a busy machine that compiles its kernels first


def unpacked(message):
    """As the page's script takes it apart."""
    length = int.from_bytes(message[:8], "little")
    values, at = json.loads(message[8 : 8 + length]), 8 + length
    for name, kind, size in values.pop("arrays"):
        at += -at % 8
        array = np.frombuffer(message, kind, size, at)
        values[name] = array.cumsum(dtype=kind) if kind == "int16" else array
        at += array.nbytes
    return values


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


class Refused(Exception):
    pass


class Client:
    def __init__(self, address):
        self.address, self.host, self.prefix = address, *urlsplit(address)[1:3]

    def target(self, action, path="", value=None):
        given = {} if value is None else {"with": json.dumps(value)}
        return f"{self.prefix}{action}?{urlencode({'path': path} | given)}"

    def connect(self):
        return closing(HTTPConnection(self.host, timeout=PATIENCE_S))

    def raw(self, verb, target, body=None, **headers):
        with self.connect() as connection:
            connection.request(verb, target, body, headers)
            response = connection.getresponse()
            return response.status, response.headers, response.read()

    def ask(self, verb, *question, body=None):
        status, headers, content = self.raw(verb, self.target(*question), body)
        if status != 200:
            raise Refused(f"{status} {json.loads(content)['error']}")
        return json.loads(content) if "json" in headers["Content-Type"] else unpacked(content)

    def get(self, *question):
        return self.ask("GET", *question)

    def post(self, *question):
        return self.ask("POST", *question)

    def upload(self, files):
        listed = [{"name": name, "size": len(content)} for name, content in files.items()]
        return self.ask("POST", "upload", "", listed, body=b"".join(files.values()))

    def export(self, path, ending, track=None):
        """Each file's content by its name."""
        files = self.post("export", path, {"ending": ending, "track": track})["files"]
        return {file["name"]: self.raw("GET", self.prefix + file["address"])[2] for file in files}

    def ending(self, take):
        """The status of its run, once that is over."""
        until(lambda: self.get("status", take)["state"] not in ("queued", "running"))
        return self.get("status", take)


@contextmanager
def serving(folder):
    with open_app(folder, summary) as server:
        thread = threading.Thread(target=server.answer)
        thread.start()
        try:
            yield Client(server.address)
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def browsing():
    """A laptop's window. Any error of a script, or breach of the page's policy, fails the test."""
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"needs one of {', '.join(names)} on the PATH")
    with sync_playwright() as driver:
        options = {"executable_path": program, "args": ["--enable-unsafe-swiftshader"]}
        with closing(driver.chromium.launch(**options)) as browser:
            page, errors = browser.new_page(viewport={"width": 1280, "height": 720}), []
            page.set_default_timeout(1000 * PATIENCE_S)
            expect.set_options(timeout=1000 * PATIENCE_S / 5)
            page.on("pageerror", errors.append)
            page.on("console", lambda m: "Security Policy" in m.text and errors.append(m.text))
            yield page
            assert not errors
