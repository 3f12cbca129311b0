"""Files that kinevox does not ship: found in the user's folder or the cache, or downloaded."""

import logging
import shutil
import zipfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from threading import Thread

from kinevox.core.errors import KinevoxError
from kinevox.core.waits import waiting
from kinevox.inference.download_sources import DownloadError, WebFile, Wheel, has_hash
from kinevox.inference.folders import FOLDER_VARIABLE, cache_folder, supplied_folder
from kinevox.storage.locks import locked

_log = logging.getLogger("kinevox")
_idle_work: ContextVar[Callable[[], None] | None] = ContextVar("idle_work", default=None)


@dataclass(frozen=True)
class Asset:
    """One file, and how to get it."""

    name: str  # its path under the cache or the user's folder
    sha256: str
    source: Wheel | WebFile
    member: str | None = None  # how its path in the source ends, if that is an archive
    # The hash is from a third party, so a mismatch must not reject the user's own file.
    hash_is_quoted: bool = False

    def is_at(self, path: Path) -> bool:
        return has_hash(path, self.sha256)


def fetch(assets: Sequence[Asset]) -> list[Path]:
    """The path of each asset. Only those that are nowhere on this computer are downloaded."""
    cache = cache_folder()
    if wanted := missing(assets):
        _beside_idle_work(lambda: _download_all(wanted, cache))
    return [_supplied(asset) or cache / asset.name for asset in assets]


def missing(assets: Sequence[Asset]) -> list[Asset]:
    """Those that would have to be downloaded. Raises if one of the user's own is damaged."""
    for asset in assets:
        if path := _supplied(asset):
            _check_supplied(asset, path)
    return [a for a in assets if not (_supplied(a) or a.is_at(cache_folder() / a.name))]


@contextmanager
def while_downloading(work: Callable[[], None]) -> Iterator[None]:
    """If this thread has to wait for a download within the block, it does that work meanwhile."""
    token = _idle_work.set(work)
    try:
        yield
    finally:
        _idle_work.reset(token)


def supplied_models() -> list[Path]:
    """The user's own ONNX files, which alone may differ from the hash that kinevox knows."""
    folder = supplied_folder()
    return [*folder.glob("*.onnx"), *folder.glob("*/*.onnx")] if folder else []


def _supplied(asset: Asset) -> Path | None:
    """The user's own copy, if there is one."""
    if (folder := supplied_folder()) and not folder.is_dir():
        raise KinevoxError(
            f"{FOLDER_VARIABLE} names {folder}, which is not a folder. Correct it or unset it."
        )
    return folder / asset.name if folder and (folder / asset.name).is_file() else None


def _check_supplied(asset: Asset, path: Path) -> None:
    if not asset.is_at(path):
        mismatch = f"{path} does not have the SHA-256 {asset.sha256}"
        if not asset.hash_is_quoted:
            raise KinevoxError(
                f"{mismatch}, so it is damaged or wrong.\n{_manual_instructions([asset])}"
            )
        _log.warning("%s. Using it all the same.", mismatch)


def _beside_idle_work(download: Callable[[], None]) -> None:
    if not (work := _idle_work.get()):
        download()
        return
    _idle_work.set(None)
    outcome: Future[None] = Future()

    def run() -> None:
        try:
            download()
            outcome.set_result(None)
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()  # an executor's thread would hold up Ctrl-C
    work()
    outcome.result()


def _download_all(assets: Sequence[Asset], cache: Path) -> None:
    for source in dict.fromkeys(asset.source for asset in assets):
        _log.info("Downloading %s from %s into %s", source.filename, source.origin, cache)
        try:
            with waiting("Downloading"):
                _download(source, [asset for asset in assets if asset.source == source], cache)
        except (DownloadError, KinevoxError, OSError, zipfile.BadZipFile) as error:
            raise KinevoxError(
                f"Could not download {source.filename}: {error}\n{_manual_instructions(assets)}"
            ) from error


def _download(source: Wheel | WebFile, assets: Sequence[Asset], cache: Path) -> None:
    """Files are checked in a private folder and then renamed, so no run sees half of one."""
    with locked(cache / source.filename, timeout_s=-1) as folder:
        # The run that was waited for may have fetched them, or been killed half-way.
        assets, scratch = [a for a in assets if not a.is_at(cache / a.name)], folder / "download"
        shutil.rmtree(scratch, ignore_errors=True)
        if not assets:
            return
        scratch.mkdir()
        try:
            download = source.download(scratch)
            for asset in assets:
                arrived = _extract(download, asset.member) if asset.member else download
                if not asset.is_at(arrived):
                    raise DownloadError(f"{asset.name} does not have the SHA-256 {asset.sha256}")
                (cache / asset.name).parent.mkdir(parents=True, exist_ok=True)
                arrived.replace(cache / asset.name)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _extract(archive: Path, member: str) -> Path:
    with zipfile.ZipFile(archive) as contents:
        names = [name for name in contents.namelist() if PurePosixPath(name).match(member)]
        if not names:
            raise DownloadError(f"it holds no {member}")
        return Path(contents.extract(names[0], archive.parent))


def _manual_instructions(assets: Sequence[Asset]) -> str:
    lines = [f"To supply the files by hand, set {FOLDER_VARIABLE} to a folder that holds:"]
    for asset in assets:
        inside = f"{asset.member} in the zip archive " if asset.member else ""
        lines.append(f"  {asset.name}: {inside}{asset.source.filename}, from {asset.source.origin}")
    return "\n".join(lines)
