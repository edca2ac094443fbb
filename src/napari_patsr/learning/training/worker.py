"""A run in a worker process. Importing Keras and tracing a network hold Python's lock for a second.

The process sends its latest `Update` a few times a second, and last of all None or its refusal.
"""

import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from ...core.errors import PatsrError, explained
from .trainer import finish
from .update import UPDATE_SECONDS, Update

_STARTING = Update("", 0, None, "", (), None, 0, "Starting…")
_NICENESS = 10  # so that the window goes first; it is the default of the command `nice`


def finish_in_worker(
    folder: Path,
    parts: list[Path],
    scheduler: str | None,
    progress: Callable[[Update], object],
    called: float,
) -> None:
    """Do what `finish` does. An exception raised in `progress` ends the process."""
    command = [sys.executable, "-P", "-m", __name__, scheduler or "", *map(str, (called, folder, *parts))]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        try:
            while isinstance(message := pickle.load(process.stdout), Update):
                progress(message)
        except (EOFError, pickle.UnpicklingError):
            message = "Training broke off, perhaps for lack of memory. It can be resumed."
        finally:
            process.kill()
    if message:
        raise PatsrError(message)


def _serve(scheduler: str, called: str, folder: str, *parts: str) -> None:
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    latest = [_STARTING]

    def keep(update: Update) -> None:
        latest[0] = update

    with os.fdopen(os.dup(1), "wb") as channel, ThreadPoolExecutor(1) as pool:
        os.dup2(2, 1)  # whatever the libraries print stays out of the channel

        def send(message: Update | str | None) -> None:
            try:
                pickle.dump(message, channel)
                channel.flush()
            except OSError:  # the window is gone
                os._exit(1)

        run = pool.submit(
            finish, Path(folder), list(map(Path, parts)), scheduler or None, keep, float(called)
        )
        while not wait([run], UPDATE_SECONDS).done:
            send(latest[0])
        send(latest[0])
        if (error := run.exception()) and not isinstance(error, PatsrError):
            traceback.print_exception(error)
        send(explained(error) if error else None)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
