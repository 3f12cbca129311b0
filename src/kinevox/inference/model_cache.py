"""Networks as compiled for this machine, kept in the user's cache where that can be written.

OpenVINO has such a cache, but writes its files in place, where concurrent runs can corrupt them.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.inference.folders import cache_folder
from kinevox.storage.atomic import replacing

_MAX_FILES = 32  # of all detectors and several sets of weights; older ones are removed
_DIGEST_BYTES = hashlib.sha256().digest_size


def load(key: str) -> bytes | None:
    """The blob under a key, if its checksum is right."""
    with suppress(OSError), (_folder() / key).open("rb", buffering=0) as file:
        digest, blob = file.read(_DIGEST_BYTES), file.read()
        if hashlib.sha256(blob).digest() == digest:
            return blob
    return None


def store(key: str, blob: bytes) -> None:
    folder = _folder()
    with suppress(OSError, KinevoxError):
        with replacing(folder / key) as temporary:
            temporary.write_bytes(hashlib.sha256(blob).digest() + blob)
        for old in sorted(folder.iterdir(), key=lambda path: -path.stat().st_mtime)[_MAX_FILES:]:
            old.unlink()


def _folder() -> Path:
    return cache_folder() / "compiled"
