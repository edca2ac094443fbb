"""Keeping the threads of linear algebra out of the way of our own loops."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits

_lock = threading.Lock()
_limits = ExitStack()
_callers: list[None] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Run matrix products on the calling thread, for work in which they alternate with compiled loops.

    After each product, OpenBLAS's other threads spin for a while, on the cores that those loops need. The
    limit is the whole process's, so it is lifted when the last caller leaves.
    """
    with _lock:
        if not _callers:
            _limits.enter_context(threadpool_limits(1, "blas"))
        _callers.append(None)
    try:
        yield
    finally:
        with _lock:
            _callers.pop()
            if not _callers:
                _limits.close()
