"""Everything that touches napari or Qt."""

import logging


def _notify(record: logging.LogRecord) -> bool:
    """Show a reader's warning in the window, whose user may have no console. It is still logged."""
    if record.levelno == logging.WARNING:
        from napari.utils import notifications  # here, so that `state` loads without napari

        notifications.show_warning(record.getMessage())
    return True


# With a handler in its place, Python would no longer print the records to standard error.
logging.getLogger("napari_patsr").addFilter(_notify)
