"""What `train` tells its `progress`."""

from dataclasses import dataclass

from ...core.arrays import Floats

UPDATE_SECONDS = 0.2  # between updates while nothing else happens: a judgement of what looks alive


@dataclass(frozen=True, eq=False)
class Update:
    """How a run is going.

    Attributes
    ----------
    part
        The specialist in training, or "" for the model itself.
    done
        The fraction of this part.
    seconds_left
        An estimate, once there is one.
    device
        What Keras runs on, or "" until it has loaded.
    losses
        The training and the validation loss of each round so far.
    preview
        ``(3, row, column)``: a validation input, the latest prediction for it, and its truth.
    pixel_size
        Of the preview, in metres.
    message
        What is being done, until the rounds begin. In the last update of fine-tuning, how the model
        compares with its start.
    """

    part: str
    done: float
    seconds_left: float | None
    device: str
    losses: tuple[tuple[float, float], ...]
    preview: Floats | None
    pixel_size: float
    message: str = ""

    def __str__(self) -> str:
        if self.message:
            return self.message
        left = f", {self.seconds_left / 60:.1f} min left" if self.seconds_left else ""
        part = f" of the {self.part} network" if self.part else ""
        rounds = "1 round" if len(self.losses) == 1 else f"{len(self.losses)} rounds"
        return f"{rounds}{part} done on the {self.device}{left}"
