"""Forward operators: linear maps from an image to what the detectors record, each with its adjoint."""
