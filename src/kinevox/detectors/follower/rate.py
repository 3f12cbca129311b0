"""The follower's intervals are in frames at one rate, so faster footage costs little more."""

RATE_HZ = 30


def stride_of(elapsed_s: float) -> int:
    """How many frames that far apart make one at `RATE_HZ`."""
    return max(round(1 / RATE_HZ / elapsed_s), 1) if elapsed_s else 1
