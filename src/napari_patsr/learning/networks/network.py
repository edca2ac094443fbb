"""What every network has: a name, the inputs that it takes, and its layers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from .inputs import DELAY_AND_SUM, DUAL_DOMAIN, EQUALISED, LINE_DELAY_AND_SUM, NetworkInput
from .layers import Layers, Tensor

if TYPE_CHECKING:
    from .architecture import Architecture

Shape = tuple[int | None, int | None, int]  # rows, columns and features; None for any number


class Network(ABC):
    """A kind of network, at the size of an `architecture`. List a new one in registry.py.

    Attributes
    ----------
    name
        As `Architecture.network` stores it.
    network_inputs
        Those that it can be trained on.
    classifies
        Whether it predicts the probabilities of so many `classes`, in place of an image.
    has_latent
        Whether it also returns a latent and its estimate of an autoencoder's, for the loss "mse+mi".
    grid_multiple
        A model's working grid is padded to a multiple of at least so many pixels. That is a judgement, but
        predictions near the edge depend on it.
    """

    name: ClassVar[str]
    network_inputs: ClassVar[tuple[NetworkInput, ...]] = (
        DELAY_AND_SUM,
        EQUALISED,
        LINE_DELAY_AND_SUM,
        DUAL_DOMAIN,
    )
    classifies: ClassVar[bool] = False
    has_latent: ClassVar[bool] = False
    grid_multiple: ClassVar[int] = 32

    def __init__(self, architecture: "Architecture", classes: int) -> None:
        self.widths = architecture.widths
        self.fold = architecture.fold
        self.dropout = architecture.dropout
        self.channels = architecture.network_input.channels
        self.classes = classes

    def input_shapes(self) -> list[Shape]:
        """Return the shape of a frame of each input. The first is the network input."""
        return [(None, None, self.channels)]

    @abstractmethod
    def outputs(self, layers: Layers, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Apply the layers. The first output is the prediction."""
