"""Which of a file's named arrays hold signals."""

from collections.abc import Mapping

from ..core.errors import PatsrError


def choose(shapes: Mapping[str, tuple[int, ...]], variable: str | None) -> list[str]:
    """Return `variable`, or else the names of all the arrays that could be sinograms."""
    listed = ", ".join(f"{name} {shape}" for name, shape in list(shapes.items())[:12]) or "none"
    if variable is not None:
        if variable not in shapes:
            raise PatsrError(f"There is no numeric variable {variable!r}. Its numeric variables: {listed}.")
        return [variable]
    # Axes, settings and lists of positions are three wide at most.
    if not (names := [name for name, shape in shapes.items() if sum(length > 3 for length in shape) >= 2]):
        raise PatsrError(f"It holds no matrix of signals. Its numeric variables: {listed}.")
    return names
