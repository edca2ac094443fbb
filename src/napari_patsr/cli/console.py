"""What the commands show while they run."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..core.progress import Progress


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """Yield a callback that draws a bar once the work has taken a second."""
    from tqdm import tqdm

    with tqdm(
        total=1.0, desc=label, delay=1, leave=False, bar_format="{l_bar}{bar}| {remaining} left"
    ) as bar:
        yield lambda done: bar.update(done - bar.n)
