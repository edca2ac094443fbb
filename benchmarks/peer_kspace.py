"""Time k-wave-python's kspaceLineRecon on each frame in an .npz file. Run in k-wave-python's environment.

Given `line_vessels` and a second name, also store its image: tests/reconstruction/kspace_line_recon.npz.
"""

import json
import sys

import numpy as np
import peer_setup  # noqa: F401
from kwave.kspaceLineRecon import kspaceLineRecon
from timing import usual_time

stored = np.load(sys.argv[1])
step, signals = 1 / float(stored["sampling_rate"]), stored["signals"].astype(float)
frames = signals.reshape(-1, *signals.shape[-2:])
seconds = usual_time(lambda _: [kspaceLineRecon(frame.T, 1e-4, step, 1500.0) for frame in frames])
if len(sys.argv) > 2:
    # It does not pad, so what leaves one side would come back at the other.
    padded = np.pad(signals, ((128, 128), (0, 3 * signals.shape[1])))
    image = kspaceLineRecon(padded.T, 1e-4, step, 1500.0, interp="linear")[:, 128:-128]
    depths = np.arange(1, 129) * 1e-4
    rows = [np.interp(depths, np.arange(len(image)) * 1500 * step, column) for column in image.T]
    np.savez_compressed(sys.argv[2], image=np.array(rows, np.float16).T, middle=depths.mean() - 6.5e-3)
print(json.dumps({"seconds": seconds}))
