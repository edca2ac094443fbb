"""The refusal that training may mend."""

from ...core.errors import PatsrError


class UnsuitableModelError(PatsrError):
    """A model does not suit a scan, or its prediction contradicts it. Training for the scan may help."""
