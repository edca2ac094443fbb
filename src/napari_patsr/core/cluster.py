"""Work on a dask.distributed cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .errors import PatsrError

_TIMEOUT = 10  # seconds to wait for a scheduler; a judgement


@contextmanager
def client_for(scheduler: str | None) -> Iterator[Any]:
    """Yield a client of the `scheduler` at this address, or None if there is none."""
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client

        client = Client(scheduler, timeout=_TIMEOUT, set_as_default=False)
    except ImportError as error:
        raise PatsrError("A scheduler needs dask.distributed. Install the extra 'cluster'.") from error
    except (OSError, ValueError) as error:
        raise PatsrError(f"The scheduler at {scheduler} cannot be reached ({error}).") from error
    with client:
        yield client
