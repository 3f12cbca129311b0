"""What kinevox raises for a mistake that the user can put right."""


class KinevoxError(Exception):
    """Bad input or a missing resource. The message names the file, the cause and the remedy."""
