"""From what `-o` says to each take's own files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.formats.results.npz import is_result

NAME = "{name}"
RESULT = ".npz"


@dataclass(frozen=True)
class Naming:
    """Paths in which `{name}` stands for a take's name."""

    patterns: tuple[Path, ...]

    @classmethod
    def read(cls, outputs: Sequence[Path | str]) -> "Naming":
        """Each output is a file, a pattern, a bare extension, or the folder for all of those."""
        folders = list(dict.fromkeys(Path(output) for output in outputs if _is_folder(output)))
        if len(folders) > 1:
            raise KinevoxError(
                f"{folders[0]} and {folders[1]} both stand for a folder of results. Name one, and "
                "ask for formats by their extension, as in -o results -o .c3d."
            )
        files = [Path(output) for output in outputs if not _is_folder(output)]
        files = [path.with_name(NAME + path.name) if _is_bare(path) else path for path in files]
        for folder in folders:
            files = [folder / p if NAME in p.name and len(p.parts) == 1 else p for p in files]
            if not any(is_result(path) and path.parent == folder for path in files):
                files.insert(0, folder / f"{NAME}{RESULT}")
        return cls(tuple(dict.fromkeys(files)))

    def require_own_files(self) -> None:
        """Several takes cannot share one."""
        for path in self.patterns:
            if NAME not in str(path):
                raise KinevoxError(
                    f"{path} is one file, but there are several takes. Give a folder, an "
                    f"extension such as {path.suffix}, or a pattern such as "
                    f"{path.with_stem(f'{path.stem}-{NAME}')}."
                )

    def with_result(self) -> "Naming":
        """With one among the files, by which a finished take is known."""
        if not self.patterns or any(map(is_result, self.patterns)):
            return self
        first = self.patterns[0]
        stem = NAME if NAME in first.name and NAME not in str(first.parent) else first.stem
        return Naming((first.with_name(stem + RESULT), *self.patterns))

    def homes(self) -> list[Path]:
        """The folders that hold every take's files."""
        return [next(p for p in path.parents if NAME not in str(p)) for path in self.patterns]

    def files(self, name: str) -> tuple[Path, ...]:
        return tuple(Path(str(path).replace(NAME, name)) for path in self.patterns)

    def derived(self, name: str) -> dict[Path, Path]:
        """The files whose names nobody typed in full, and their patterns."""
        pairs = zip(self.files(name), self.patterns, strict=True)
        return {path: pattern for path, pattern in pairs if path not in self.patterns}


def _is_folder(output: Path | str) -> bool:
    path = Path(output)
    if str(output).endswith(("/", os.sep)) or path.is_dir():
        return True
    return not (path.suffix or _is_bare(path))


def _is_bare(path: Path) -> bool:
    """`.c3d`, or `results/.c3d`."""
    return path.name.startswith(".") and not path.suffix
