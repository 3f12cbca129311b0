"""One table for many trials: a row for each, with its subject's gait and repetitions."""

import re
from collections.abc import Iterable
from pathlib import Path

from kinevox.analysis.summary import SUMMARY, summarise
from kinevox.core.result import Result
from kinevox.formats.exports.measures import as_text
from kinevox.formats.exports.selection import only_tracks
from kinevox.storage.atomic import replacing

# A spreadsheet would make a formula, a number, a date or a truth value of these, even in quotes.
_NOT_TEXT = re.compile(
    r"[\W\d_]|(true|false|(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])"
    r"[a-z]*\W*\d[\d\W]*)$",
    re.IGNORECASE,
)


def write_trials(trials: Iterable[tuple[str, Result | str]], path: Path) -> None:
    """Each trial has its name, and its result or else the reason why it has none."""
    names = SUMMARY.names or ()
    # Excel takes a file for UTF-8 only by its byte order mark.
    with (
        replacing(path) as temporary,
        temporary.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        file.write(",".join(["trial", *names, "notes"]) + "\n")
        for name, result in trials:
            cells, notes = "," * (len(names) - 1), "Nobody was found."
            if isinstance(result, str):
                notes = f"Failed: {result}"
            elif len(result):
                summary = summarise(only_tracks(result, [result.track.min()]))
                cells, notes = "".join(as_text(summary.table)).strip(), " ".join(summary.notes)
            file.write(f"{_text(name)},{cells},{_text(notes)}\n")


def _text(text: str) -> str:
    """A quoted cell on one line. An apostrophe before it tells a spreadsheet that it is text."""
    text = "'" * bool(_NOT_TEXT.match(text)) + " ".join(text.splitlines())
    return '"' + text.replace('"', '""') + '"'
