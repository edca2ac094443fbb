"""The kinds of model, and which of them runs a stored network."""

from ...core.errors import PatsrError
from ...io.paths import PathLike
from ..store.arrays import load_medium
from ..store.cards import model_card
from ..store.catalogue import find_model
from .model import Model
from .post_processing import LimitedViewPostProcessingModel, PostProcessingModel
from .probe import ProbeModel
from .refining import RefiningModel
from .unrolled import UnrolledModel

KINDS: tuple[type[Model | RefiningModel], ...] = (
    RefiningModel,
    PostProcessingModel,
    LimitedViewPostProcessingModel,
    ProbeModel,
    UnrolledModel,
)


def load_model(model: PathLike) -> Model | RefiningModel:
    """Open a model by its name or its folder, as the kind that makes its network's input."""
    folder = find_model(model)
    card = model_card(folder)
    for kind in KINDS:
        if card.recipe.architecture.network_input in kind.network_inputs:
            return kind(folder, card, load_medium(folder))
    raise PatsrError(f"The model {folder.name!r} is an auxiliary network, and corrects nothing.")
