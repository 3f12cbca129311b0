"""What a run tells its user about the world and the cameras."""

import logging
import warnings
from collections.abc import Callable

from kinevox.calibration.diagnostics.faults import ALWAYS, Fault
from kinevox.calibration.rig_check import RigCheck

Say = Callable[[str, bool], None]  # a note, and whether it is a warning


def say(note: str, warning: bool) -> None:
    if warning:
        warnings.warn(note, stacklevel=2)
    else:
        logging.getLogger("kinevox").info(note)


class Notes:
    """Says each thing once, and keeps it for the result."""

    def __init__(self, say: Say, *, can_reopen: bool) -> None:
        self.said: list[str] = []
        self._say, self._can_reopen = say, can_reopen

    def add(self, text: str, *, warning: bool) -> None:
        if text not in self.said:
            self.said.append(text)
            self._say(text, warning)

    def announce(self, check: RigCheck) -> None:
        if check.world:
            self.add(check.world.conclusion, warning=False)
        for fault in check.faults:
            self.add(fault.message + self._consequence(fault), warning=True)

    def _consequence(self, fault: Fault) -> str:
        if fault.offset_s and self._can_reopen:
            return " This run has synchronised it."
        if fault.twist:
            return " This run rotates each by half of that, so positions may be off but poses hold."
        if fault.usable:
            return ""
        return f" This run leaves that footage out{'' if fault.seen_in == ALWAYS else ' there'}."
