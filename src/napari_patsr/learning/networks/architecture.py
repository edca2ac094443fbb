"""Which network, and how large."""

from dataclasses import dataclass, replace

from ...core.errors import PatsrError, check_choice
from ...core.serialisation import storable
from ...core.units import check_count
from ...phantoms.random_objects import SIDE
from .inputs import NetworkInput
from .network import Network
from .registry import NETWORKS

_FEWEST_FEATURES = 4  # a dense block's layers each add a quarter of its width
_MOST_FEATURES = 1024  # twice the widest level of either paper


@storable
@dataclass(frozen=True)
class Architecture:
    """A network's kind and size.

    Parameters
    ----------
    network
        "dunet" is the radius paper's dense U-Net, "unetc" its classifier, and "unet" Davoudi's U-Net.
        "dudounet" is the limited-view paper's network, "autoencoder" its auxiliary, and "plain-unet", "ynet"
        and "deunet" its comparisons. "recurrent" is unrolled: it iterates around the forward operator.
        "refiner" does that for any rig, and is the network of the model "universal".
    widths
        The features that enter each level, from the finest to the bridge.
    fold
        The first layer's stride: 1, 2 or 4. At 2, no layer runs at full size, which is four times as fast.
    dropout
        The rate in each dense block of "dunet".
    view
        The network input. For a ring, "das", as in the radius paper, or "equalised". For a line, its
        delay-and-sum image alone ("line") or with its k-space image ("dual"), or both after a real probe's
        response is undone ("deconvolved"). "truth" is the autoencoder's, and "misfit" the unrolled network's:
        its last image, and what that leaves of the data. "refinement" is the like for "refiner".

    References
    ----------
    Davoudi, Deán-Ben and Razansky, Nat. Mach. Intell. 1, 453 (2019), for "unet". docs/models.md tells how
    the two papers' networks were read.

    Examples
    --------
    >>> pat.Architecture("dunet", (16, 32, 64), fold=2, view="equalised").stride
    8
    """

    network: str
    widths: tuple[int, ...]
    fold: int = 1
    dropout: float = 0.0
    view: str = "das"

    def __post_init__(self) -> None:
        check_choice("network", self.network, NETWORKS)
        check_choice(f"input for {self.network!r} named", self.view, self._network_inputs())
        check_choice("fold", self.fold, (1, 2, 4))
        widths = tuple(check_count("width", width, _FEWEST_FEATURES, _MOST_FEATURES) for width in self.widths)
        object.__setattr__(self, "widths", widths)
        if len(widths) < 2 or self.stride > SIDE // 2:
            raise PatsrError(f"A network needs 2 to 7 levels, fewer if it is folded, not {len(widths)}.")

    def _network_inputs(self) -> dict[str, NetworkInput]:
        return {one.name: one for one in self.network_class.network_inputs}

    @property
    def network_class(self) -> type[Network]:
        """What `network` names."""
        return NETWORKS[self.network]

    @property
    def network_input(self) -> NetworkInput:
        """What `view` names."""
        return self._network_inputs()[self.view]

    def takes_weights_of(self, other: "Architecture") -> bool:
        """Tell whether the two have the same layers. Their inputs may be made differently."""
        is_like = (
            self.network == other.network and self.network_input.channels == other.network_input.channels
        )
        return is_like and replace(other, view=self.view) == self

    @property
    def stride(self) -> int:
        """An image's sides must be multiples of this."""
        return self.fold << (len(self.widths) - 1)


# The sizes in the papers.
DUNET = Architecture("dunet", (16, 32, 64, 128, 256, 512), dropout=0.2)
UNETC = Architecture("unetc", (32, 64, 128, 256))
UNET = Architecture("unet", (32, 64, 128, 256))
