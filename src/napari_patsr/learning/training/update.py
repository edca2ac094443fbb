"""What `train` tells its `progress`."""

from dataclasses import dataclass

from ...core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Update:
    """How a run is going.

    Attributes
    ----------
    part
        The specialist in training, or "" for the model itself.
    done
        The fraction of this part.
    device
        What Keras runs on, or "" until it has loaded.
    losses
        The training and the validation loss of each round so far.
    preview
        ``(3, row, column)``: a validation input, the latest answer to it, and its truth.
    """

    part: str
    done: float
    seconds_left: float | None
    device: str
    losses: tuple[tuple[float, float], ...]
    preview: Floats | None
    pixel_size: float

    def __str__(self) -> str:
        if not self.device:
            return "Loading Keras…"
        left = f", {self.seconds_left / 60:.1f} min left" if self.seconds_left else ""
        part = f" of the {self.part} network" * bool(self.part)
        return (
            f"{len(self.losses)} round{'s' * (len(self.losses) != 1)}{part} done on the {self.device}{left}"
        )
