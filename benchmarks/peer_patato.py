"""Time PATATO's back-projection: frames, detectors, samples, pixels. Run in PATATO's environment."""

import sys

import numpy as np
from patato.recon import ReferenceBackprojection
from timing import median_time

frames, detectors, samples, pixels = map(int, sys.argv[1:])
signals = np.random.default_rng(0).standard_normal((frames, detectors, samples), np.float32)
angles = np.arange(detectors) * 2 * np.pi / detectors
directions = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
shape, field = (pixels, pixels, 1), (0.025, 0.025, 0)
method = ReferenceBackprojection(shape, field)
print(
    median_time(
        lambda i: np.asarray(
            method.reconstruct(signals, 40e6, (0.0405 + i * 1e-5) * directions, shape, field, 1500.0)
        ),
        repeats=15 if frames == 1 else 3,
    )
)
