"""Writes a live run's files when it ends, however it ends."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from secrets import token_hex

from kinevox.core.errors import KinevoxError
from kinevox.formats.exports.overwriting import require_no_input
from kinevox.formats.results.npz import is_result, read_npz
from kinevox.formats.results.sightings import is_sightings
from kinevox.live.session import Live
from kinevox.outputs import check_output, save
from kinevox.storage.locks import locked

_log = logging.getLogger(__name__)


@contextmanager
def recorded(session: Live, outputs: Sequence[Path], overwrite: bool = False) -> Iterator[None]:
    """Outputs that could not be written are refused on entering."""
    with ExitStack() as stack:
        for path in dict.fromkeys(outputs):
            if is_sightings(path):
                raise KinevoxError(f"Only `kinevox run` writes {path}. Record a .npz instead.")
            require_no_input(path, session.sources.values())
            check_output(path, None, overwrite)
            stack.enter_context(locked(path))
        try:
            yield
        finally:
            if session.recorded_frames:
                _write(session, outputs, overwrite)
    if outputs and not session.recorded_frames:
        raise KinevoxError(f"The run ended before its first frame, so {outputs[0]} is not written.")


def _write(session: Live, outputs: Sequence[Path], overwrite: bool) -> None:
    """A live take cannot be run again, so a result goes to disk before any export can fail."""
    asked = [path for path in outputs if is_result(path)]
    first = asked[0] if asked else outputs[0].with_name(f"{outputs[0].stem}-{token_hex(3)}.npz")
    session.stored().write(first)
    result = read_npz(first, mapped=True)
    for path in outputs:
        try:
            if path != first:
                save(result, path, overwrite=overwrite)
        except KinevoxError as error:
            raise KinevoxError(f"{error} The recording is kept in {first}.") from error
        _log.info("Wrote %s", path)
    del result  # it may be mapped from the file, which Windows would then not let go
    if not asked:
        first.unlink()
