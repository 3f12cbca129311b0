"""Files that kinevox does not ship: found in the user's folder or the cache, or downloaded."""

import logging
import os
import shutil
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pooch

from kinevox.core.errors import KinevoxError
from kinevox.inference.download_sources import DownloadError, WebFile, Wheel
from kinevox.storage.locks import locked

FOLDER_VARIABLE = "KINEVOX_MODELS"

_log = logging.getLogger("kinevox")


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
        return path.is_file() and pooch.file_hash(str(path)) == self.sha256


def fetch(assets: Sequence[Asset]) -> list[Path]:
    """The path of each asset. Only those that are nowhere on this computer are downloaded."""
    cache = Path(pooch.os_cache("kinevox"))
    supplied = {asset: path for asset in assets if (path := _supplied(asset))}
    missing = [a for a in assets if a not in supplied and not a.is_at(cache / a.name)]
    for source in dict.fromkeys(asset.source for asset in missing):
        _log.info("Downloading %s from %s into %s", source.filename, source.origin, cache)
        try:
            _download(source, [asset for asset in missing if asset.source == source], cache)
        except (DownloadError, KinevoxError, OSError, zipfile.BadZipFile) as error:
            raise KinevoxError(
                f"Could not download {source.filename}: {error}\n{_manual_instructions(missing)}"
            ) from error
    return [supplied.get(asset, cache / asset.name) for asset in assets]


def supplied_models() -> list[Path]:
    """The user's own ONNX files, which alone may differ from the hash that kinevox knows."""
    setting = os.environ.get(FOLDER_VARIABLE)
    folder = Path(setting).expanduser() if setting else None
    return [*folder.glob("*.onnx"), *folder.glob("*/*.onnx")] if folder else []


def _supplied(asset: Asset) -> Path | None:
    """The user's own copy, if there is one."""
    if not (setting := os.environ.get(FOLDER_VARIABLE)):
        return None
    folder = Path(setting).expanduser()
    if not folder.is_dir():
        raise KinevoxError(
            f"{FOLDER_VARIABLE} names {folder}, which is not a folder. Correct it or unset it."
        )
    path = folder / asset.name
    if not path.is_file():
        return None
    if not asset.is_at(path):
        mismatch = f"{path} does not have the SHA-256 {asset.sha256}"
        if not asset.hash_is_quoted:
            raise KinevoxError(
                f"{mismatch}, so it is damaged or wrong.\n{_manual_instructions([asset])}"
            )
        _log.warning("%s. Using it all the same.", mismatch)
    return path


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
