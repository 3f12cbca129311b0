"""Where files are downloaded from: the user's package index, or their makers' own addresses."""

import hashlib
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# A server that says nothing for this many seconds is taken to be out of reach.
_TIMEOUT_S = 30
_CHUNK_BYTES = 2**20  # each write waits for the GIL, which a compilation may be holding
_UV_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL")


class DownloadError(Exception):
    """Why a source did not deliver. The caller knows what was wanted, and adds the remedy."""


@dataclass(frozen=True)
class Wheel:
    """One exact wheel on the package index. It is used as an archive and never installed."""

    filename: str
    sha256: str

    @property
    def origin(self) -> str:
        return "your package index"

    def download(self, folder: Path) -> Path:
        """pip does the asking, because it knows the user's indexes, proxies and credentials."""
        project, version, python, abi, platform = self.filename.removesuffix(".whl").split("-")
        command = [
            *(sys.executable, "-m", "pip", "download", f"{project}=={version}"),
            *("--dest", str(folder), "--no-deps", "--only-binary=:all:", "--no-cache-dir"),
            *("--implementation", python[:2], "--python-version", python[2:]),
            *("--abi", abi, "--platform", platform, "--ignore-requires-python"),
            *("--quiet", "--no-input", "--disable-pip-version-check"),
        ]
        pip = subprocess.run(
            command, env=_pip_environment(), capture_output=True, text=True, errors="replace"
        )
        if pip.returncode:
            raise DownloadError(pip.stderr.strip().rpartition("\n")[2].removeprefix("ERROR: "))
        path = folder / self.filename
        if not has_hash(path, self.sha256):
            raise DownloadError(f"what arrived does not have the SHA-256 {self.sha256}")
        return path


@dataclass(frozen=True)
class WebFile:
    """A file on the web, with its mirrors after it."""

    urls: tuple[str, ...]

    @property
    def filename(self) -> str:
        return self.urls[0].rpartition("/")[2]

    @property
    def origin(self) -> str:
        return " or ".join(self.urls)

    def download(self, folder: Path) -> Path:
        from pooch import HTTPDownloader  # slow to load, and few runs download

        path = folder / self.filename
        failures = []
        for url in self.urls:
            try:
                HTTPDownloader(chunk_size=_CHUNK_BYTES, timeout=_TIMEOUT_S)(url, str(path), None)
            except OSError as error:
                failures.append(str(error))
            else:
                return path
        raise DownloadError("; ".join(failures))


# It has the networks of both BlazePose and the hands.
MEDIAPIPE = Wheel(
    "mediapipe-0.10.21-cp311-cp311-manylinux_2_28_x86_64.whl",
    "05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3",
)


def has_hash(path: Path, sha256: str) -> bool:
    """Whether that file is there."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256


def _pip_environment() -> dict[str, str]:
    """The user's environment, with an index that was named only to uv passed on to pip."""
    environment = {**os.environ, "PIP_REQUIRE_VIRTUALENV": "false"}
    for variable in _UV_INDEX_VARIABLES:
        if index := environment.get(variable):
            name, _, address = index.partition("=")  # uv also takes `name=address`
            environment.setdefault("PIP_INDEX_URL", index if "/" in name else address or name)
    return environment
