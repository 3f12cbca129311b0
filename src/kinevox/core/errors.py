"""What kinevox raises for a mistake that the user can put right."""

from collections.abc import Sequence


class KinevoxError(Exception):
    """Bad input or a missing resource. The message names the file, the cause and the remedy."""


def listed(names: Sequence[str], most: int = 12, separator: str = ", ") -> str:
    """Names for a message. A calibration may hold hundreds."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return separator.join(names[:most]) + rest
