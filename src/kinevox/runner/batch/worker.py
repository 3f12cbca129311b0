"""A process that runs one take after another, so that its networks are loaded once.

Takes arrive on its input and messages leave on its output, as pickles. `multiprocessing` would
run the caller's script again in every worker, wherever it cannot fork.
"""

import os
import pickle
import signal
import sys
from contextlib import suppress


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches it too, and is the parent's
    messages = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # libraries may print
    from kinevox.runner.batch.report import attempt

    def send(message: object) -> None:
        try:
            pickle.dump(message, messages)
            messages.flush()
        except OSError:  # the parent was killed, and its next run must find the take free
            os._exit(1)

    with suppress(EOFError):
        while True:
            send(attempt(pickle.load(sys.stdin.buffer), lambda *done: send(done), send))


if __name__ == "__main__":
    serve()
