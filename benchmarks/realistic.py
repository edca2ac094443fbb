"""Correlation with the truth on the realistic scans, which nothing is tuned on."""

import numpy as np
from timing import DATA

import napari_patsr as pat

RIGS = ("probe", "handheld", "half_ring", "sparse_ring", "ring")
ZERO = 64  # the sample of each file's impulse response at which time is 0


def correlation(rig: str, *, stated: bool) -> float:
    """Return the mean over a file's objects of default `correct`'s correlation."""
    with np.load(DATA / "realistic" / f"{rig}.npz") as file:
        rate = float(file["sampling_rate"])
        grid = pat.Grid(file["p0"].shape[1:], float(file["pixel_size"]), tuple(file["center"]))
        probe = pat.Transducer.measured(file["impulse_response"], rate, ZERO, float(file["width"]))
        acquisition = pat.Acquisition(
            pat.Detectors(file["positions"]),
            rate,
            float(file["sound_speed"]),
            transducer=probe if stated else None,
        )
        scores = [
            pat.compare(
                pat.correct(pat.Scan(signals, acquisition=acquisition), grid=grid), pat.Image(truth, grid)
            )
            for signals, truth in zip(
                file["signals"].astype(np.float32), file["p0"].astype(np.float32), strict=True
            )
        ]
    return float(np.mean([score.correlation for score in scores]))


if __name__ == "__main__":
    print("| |", " | ".join(f"`{rig}`" for rig in RIGS), "|")
    print("| --- " * (len(RIGS) + 1) + "|")
    for label, stated in (("Response stated", True), ("Bare signals", False)):
        print(
            f"| {label} |",
            " | ".join(f"{correlation(rig, stated=stated):.3f}" for rig in RIGS),
            "|",
            flush=True,
        )
