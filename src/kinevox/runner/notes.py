"""What a run tells its user about the world and the cameras."""

import logging
import warnings
from collections.abc import Callable, Iterable

from kinevox.calibration.diagnostics.faults import ALWAYS, Fault
from kinevox.calibration.rig_check import RigCheck
from kinevox.calibration.world import World

Say = Callable[[str, bool], None]  # a note, and whether it is a warning


def say(note: str, warning: bool) -> None:
    if warning:
        warnings.warn(note, stacklevel=2)
    else:
        logging.getLogger("kinevox").info(note)


class Notes:
    """Says each thing once, and keeps it for the result."""

    def __init__(self, say: Say) -> None:
        self.said: list[str] = []
        self._say = say

    def add(self, text: str, *, warning: bool) -> None:
        if text not in self.said:
            self.said.append(text)
            self._say(text, warning)

    def withdraw(self, world: World, but: World) -> None:
        """The result keeps only the better estimate's conclusion."""
        if world.conclusion != but.conclusion:
            self.said.remove(world.conclusion)

    def announce(self, check: RigCheck, limits: Iterable[str] = ()) -> None:
        if check.world:
            self.add(check.world.conclusion, warning=False)
            if check.world.caveat:
                self.add(check.world.caveat, warning=True)
        for limit in limits:
            self.add(limit, warning=False)
        for fault in check.faults:
            self.add(fault.message + _consequence(fault), warning=True)
        for remark in check.remarks:
            self.add(remark, warning=False)


def _consequence(fault: Fault) -> str:
    if fault.corrected:
        return (
            f" This run has {'synchronised' if fault.cause == 'out of sync' else 'corrected'} it."
        )
    if fault.usable:
        return ""
    return f" This run leaves that footage out{'' if fault.seen_in == ALWAYS else ' there'}."
