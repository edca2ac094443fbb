"""From a source to the signals that detectors record."""
