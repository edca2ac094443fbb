"""Everything that decides a training run, and the named recipes."""

from dataclasses import dataclass, field, replace
from typing import get_args

from ..core.choices import Family
from ..core.errors import PatsrError, check_choice
from ..core.serialisation import storable
from ..core.units import check_count
from ..phantoms.random_objects import MASKS, OTHER, SIDE
from ..phantoms.scenes import SCENES
from .networks.architecture import DUNET, UNET, UNETC, Architecture
from .options import MINUTES
from .rigs import LINE, PROBE, Rig

AUXILIARY = "auxiliary"  # the part, and the subfolder, of the autoencoder behind the loss "mse+mi"
FAMILIES: tuple[str, ...] = get_args(Family)
_MUTUAL_INFORMATION = "mse+mi"
_MOST_MASK_ROWS = 16_384  # a square mask of that many takes a gigabyte to scale
_DRIVE_ROWS = 584  # of a mask in DRIVE, the limited-view paper's data


@storable
@dataclass(frozen=True)
class Recipe:
    """What to train, on what, and for how long.

    A run is a series of rounds. Each makes new examples, trains an epoch on them, validates and saves a
    checkpoint.

    Parameters
    ----------
    architecture
        The network.
    rig
        What the scans are simulated on; None for a model trained on pairs of images.
    families
        Of objects: the phantoms', "other" for shapes of no family, "masks", or a refiner's "scenes".
        A classifier's classes.
    fixed
        Whether to use each family's one fixed phantom and the same examples every round, as the paper does.
    examples
        Made for each round.
    passes
        Over them in a round, each under another flip or quarter turn where the rig allows.
        For an unrolled network, the mean number of steps on each; in use it takes twice as many.
    batch
        The examples in one step of the optimiser.
    rounds, minutes
        The run ends at whichever comes first. A limit in minutes makes it depend on the machine.
    loss
        "relative" is each image's L2 error over its truth's norm; "log" the logarithm of its squared
        error, with a little absolute error; "mae" and "mse" the usual means. "mse+mi" adds the limited-view
        paper's mutual information with an autoencoder.
    learning_rate
        At its highest.
    decay
        Whether the learning rate warms up and then falls to zero. With that come weight decay, clipped
        gradients and, on a GPU, mixed precision.
    patience
        Stop after so many rounds without a better validation loss, and keep the best.
    start_from
        The name or the folder of a model to fine-tune, of the same architecture. The result is then the
        round that validates best, or that model itself if none beats it.
    seed
        Fixes the examples and the first weights.
    optimizer
        "adam", or "muon", which learns far more in a short run.
    mask_rows
        Scale masks to so many rows, and cut patches that are 4 to 25 % bright, as the limited-view
        benchmark does.

    References
    ----------
    Jordan et al., "Muon: An optimizer for hidden layers in neural networks" (2024).

    Examples
    --------
    >>> architecture = pat.Architecture("dunet", (16, 32, 64), fold=2)
    >>> recipe = pat.Recipe(architecture, pat.Rig(radius_error=0.1), rounds=10)
    >>> recipe.steps_a_round
    256
    >>> pat.train("mine", recipe)  # doctest: +SKIP
    """

    architecture: Architecture
    rig: Rig | None = field(default_factory=Rig)
    families: tuple[str, ...] = FAMILIES
    fixed: bool = False
    examples: int = 2048
    passes: int = 8
    batch: int = 64
    rounds: int = 100
    minutes: float | None = None
    loss: str = "relative"
    learning_rate: float = 2e-3
    decay: bool = True
    patience: int | None = None
    start_from: str | None = None
    seed: int = 0
    optimizer: str = "adam"
    mask_rows: int | None = None

    def __post_init__(self) -> None:
        for name in ("examples", "passes", "rounds"):
            check_count(f"number of {name}", getattr(self, name))
        check_count("number of images in a batch", self.batch, 2)
        check_count("seed", self.seed, 0)
        check_choice("loss", self.loss, ("relative", "log", "mae", "mse", _MUTUAL_INFORMATION))
        check_choice("optimizer", self.optimizer, ("adam", "muon"))
        if self.mask_rows is not None:
            check_count("number of rows for masks", self.mask_rows, SIDE, _MOST_MASK_ROWS)
        if self.needs_auxiliary and not self.architecture.network_class.has_latent:
            raise PatsrError(f'The loss {self.loss!r} is for a network with a latent, such as "dudounet".')
        if self.minutes is not None:
            MINUTES.check("number of minutes", self.minutes)
        for family in self.families:
            check_choice("family", family, (*FAMILIES, OTHER, MASKS, SCENES))
        if self.batch > self.examples or not self.families:
            raise PatsrError("A recipe needs a family of objects, and at least a batch of examples.")

    @property
    def steps(self) -> int:
        """How many steps an unrolled network takes in use."""
        return 2 * self.passes

    @property
    def steps_a_round(self) -> int:
        """How many steps the optimiser takes in a round."""
        return self.passes * (self.examples // self.batch)

    @property
    def needs_auxiliary(self) -> bool:
        """Whether the loss needs a trained autoencoder, in the subfolder "auxiliary"."""
        return self.loss == _MUTUAL_INFORMATION


# The named recipes. The paper's are its section 3.3.3. In the others, sizes and rates are judgements; the
# cards of the shipped models and docs/results hold what they achieve.
_WRONG = Rig(radius_error=0.16)
_FOCUSED = Recipe(
    Architecture("dunet", (32, 64, 96, 96, 96), 2, view="equalised"), Rig(varied=True), (*FAMILIES, OTHER)
)
_LARGE = Recipe(Architecture("dunet", (32, 64, 128, 128, 128), 2), _WRONG, examples=4096)
_SMALL = Recipe(Architecture("dunet", (32, 32, 64, 64, 64), 2), _WRONG)
# Section 3.3.3: 400 radii a phantom, of which a tenth validate; an epoch is a round.
_PAPER = Recipe(
    DUNET,
    Rig(radius_error=0.05, snr=(55.0, 55.0)),
    fixed=True,
    examples=1080,
    passes=1,
    batch=8,
    loss="mae",
    learning_rate=1e-3,
    decay=False,
    patience=5,
)

_MIXED = (*[MASKS] * 13, "vasculature", "vasculature", OTHER)
_RECURRENT = Recipe(
    Architecture("recurrent", (24, 48, 64, 96), 2, view="misfit"),
    replace(LINE, snr=(24.0, 54.0), speed_error=0.004, varied=True),
    _MIXED,
    examples=336,
    passes=10,
    batch=6,
    rounds=40,
    loss="log",
    learning_rate=1e-3,
    optimizer="muon",
    mask_rows=_DRIVE_ROWS,
)
_DUDOUNET = replace(
    _RECURRENT,
    architecture=Architecture("dudounet", (20, 40, 72, 128), 2, view="dual"),
    rig=replace(LINE, snr=(34.0, 46.0), varied=True),
    families=(*[MASKS] * 15, "vasculature"),
    examples=1024,
    passes=2,
    batch=8,
    rounds=120,
    loss=_MUTUAL_INFORMATION,
)
_DUDOUNET_PROBE = replace(
    _DUDOUNET,
    architecture=replace(_DUDOUNET.architecture, view="deconvolved"),
    rig=replace(PROBE, snr=(10.0, 40.0), speed_error=0.004, varied=True),
    families=(MASKS, MASKS, OTHER, MASKS, "vasculature", MASKS, OTHER, "two-point"),
    passes=3,
    rounds=3,
    start_from="dudounet",
)
# The limited-view paper's Table 1: the same 1,500 patches every round, for the same number of steps.
_TABLE = replace(
    _DUDOUNET,
    learning_rate=2e-3,
    rig=LINE,
    families=(MASKS,),
    fixed=True,
    examples=1500,
    passes=1,
    rounds=7,
    loss="mse",
)

_UNIVERSAL = Recipe(
    Architecture("refiner", (24, 48, 64, 64), 2, view="refinement"),
    Rig(snr=(8.0, 52.0), varied=True),
    (SCENES,),
    examples=192,
    passes=20,
    batch=6,
    rounds=40,
    loss="log",
    learning_rate=1e-3,
    optimizer="muon",
    mask_rows=2 * _DRIVE_ROWS,
)


def _with_auxiliary(recipe: Recipe) -> dict[str, Recipe]:
    """Return a DuDoUnet's parts: first an autoencoder with a latent of the same shape."""
    widths = recipe.architecture.widths
    shape = Architecture("autoencoder", (*(w // 2 for w in widths[:-1]), widths[-1]), 2, view="truth")
    auxiliary = replace(recipe, architecture=shape, loss="mse", rounds=3, start_from=None)
    return {AUXILIARY: auxiliary, "": replace(recipe, loss=_MUTUAL_INFORMATION)}


def _table(network: str, view: str = "dual") -> Recipe:
    return replace(_TABLE, architecture=Architecture(network, (16, 24, 48, 64), 2, view=view))


RECIPES: dict[str, dict[str, Recipe]] = {
    "fine-tune": {
        "": replace(
            _UNIVERSAL,
            examples=30,
            passes=24,
            rounds=8,
            learning_rate=2e-4,
            start_from="universal",
            mask_rows=None,
        )
    },
    "fine-tune-ring": {
        "": replace(_FOCUSED, examples=64, batch=8, rounds=20, learning_rate=4e-4, start_from="focused")
    },
    "universal": {"": _UNIVERSAL},
    "focused": {"": _FOCUSED},
    "dunet": {"": Recipe(replace(_FOCUSED.architecture, view="das"), _WRONG)},
    "unetc+dunet": {
        "": Recipe(Architecture("unetc", (16, 32, 64, 64), 2), _WRONG, learning_rate=7e-4),
        **{
            family: replace(_LARGE if family == "vasculature" else _SMALL, families=(family,))
            for family in FAMILIES
        },
    },
    "paper": {
        "": replace(_PAPER, architecture=UNETC, rounds=20),
        **{family: replace(_PAPER, families=(family,), examples=360) for family in FAMILIES},
    },
    "paper-dunet": {"": _PAPER},
    "paper-unet": {"": replace(_PAPER, architecture=UNET, loss="mse")},
    "fine-tune-line": {
        "": replace(
            _RECURRENT,
            families=("vasculature", "vasculature", OTHER),
            examples=32,
            passes=8,
            batch=4,
            rounds=20,
            learning_rate=5e-4,
            start_from="recurrent",
            mask_rows=None,
        )
    },
    "recurrent": {"": _RECURRENT},
    "dudounet": _with_auxiliary(_DUDOUNET),
    "dudounet-probe": _with_auxiliary(_DUDOUNET_PROBE),
    "table-unet1": {"": _table("plain-unet", "line")},
    "table-unet2": {"": _table("plain-unet")},
    "table-ynet": {"": _table("ynet")},
    "table-deunet": {"": _table("deunet")},
    "table-dudounet": {"": _table("dudounet")},
    "table-dudounet-mi": _with_auxiliary(_table("dudounet")),
}
"""The recipes that `train` knows by name. docs/models.md tells what each is for.

Each is a dict of its parts, by the subfolder that they are stored in: "" is the model itself, a family is a
classifier's specialist, and "auxiliary" is an autoencoder that is trained first. To change one::

    recipe = dataclasses.replace(pat.RECIPES["dunet"][""], rounds=10)
"""

# What takes a model's place as the start for pairs of images.
START_FOR_PAIRS = {"focused": "dunet"}
