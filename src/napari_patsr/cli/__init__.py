"""The ``patsr`` command."""
