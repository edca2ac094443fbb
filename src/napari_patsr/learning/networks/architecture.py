"""Which network, and how large."""

from dataclasses import dataclass

from ...core.errors import PatsrError, check_choice
from ...core.units import check_count

SIDE = 128  # pixels along each side of a training image
CHANNELS = {"das": 1, "equalised": 2, "line": 1, "dual": 2, "truth": 1, "misfit": 9}  # of each view
LIMITED_VIEWS = ("line", "dual", "misfit")
# The views that each network can be shown.
_VIEWS = {
    **dict.fromkeys(("dunet", "unetc", "unet", "plain-unet"), ("das", "equalised", "line", "dual")),
    **dict.fromkeys(("dudounet", "ynet", "deunet"), ("dual",)),
    "autoencoder": ("truth",),
    "recurrent": ("misfit",),
}


@dataclass(frozen=True)
class Architecture:
    """A network's kind and size.

    Parameters
    ----------
    network
        "dunet" is the radius paper's dense U-Net, "unetc" its classifier, and "unet" Davoudi's U-Net.
        "dudounet" is the limited-view paper's network, "autoencoder" its auxiliary, and "plain-unet", "ynet"
        and "deunet" its comparisons. "recurrent" iterates around the forward operator.
    widths
        The features that enter each level, from the finest to the bridge.
    fold
        The first layer's stride. At 2, no layer runs at full size, which is four times as fast.
    dropout
        In each dense block.
    view
        What the network is shown: "das", as in the radius paper, or "equalised"; a line's delay-and-sum
        image alone ("line") or with its k-space image ("dual"); "truth"; or the "misfit" of its last answer.
    """

    network: str
    widths: tuple[int, ...]
    fold: int = 1
    dropout: float = 0.0
    view: str = "das"

    def __post_init__(self) -> None:
        check_choice("network", self.network, _VIEWS)
        check_choice(f"view for {self.network!r} named", self.view, _VIEWS[self.network])
        check_choice("fold", self.fold, (1, 2, 4))
        object.__setattr__(
            self, "widths", tuple(check_count("width", width, 4, 1024) for width in self.widths)
        )
        if len(self.widths) < 2 or self.stride > SIDE // 2:
            raise PatsrError(f"A network needs 2 to 7 levels, fewer if it is folded, not {len(self.widths)}.")

    @property
    def stride(self) -> int:
        """An image's sides must be multiples of this."""
        return self.fold << (len(self.widths) - 1)


# The sizes in the papers.
DUNET = Architecture("dunet", (16, 32, 64, 128, 256, 512), dropout=0.2)
UNETC = Architecture("unetc", (32, 64, 128, 256))
UNET = Architecture("unet", (32, 64, 128, 256))
