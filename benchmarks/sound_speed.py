"""Autofocus in tissue: accuracy on scans that nothing was tuned on, and times."""

import argparse
import sys

import numpy as np
from scipy import ndimage
from timing import DATA, HERE, median_time, row, spell

import napari_patsr as pat
from napari_patsr.calibration.autofocus import best_focus
from napari_patsr.physics.operators.convolution import ConvolutionOperator

MOUSE_BAND = (0.3e6, 5e6)


def realistic(name, speed=None, scale=1):
    """Return a realistic file's bare signals, perhaps with a wrong speed or size, and its truth."""
    with np.load(DATA / "realistic" / f"{name}.npz") as file:
        grid = pat.Grid(file["p0"].shape[-2:], float(file["pixel_size"]), tuple(file.get("center", (0, 0))))
        rig = pat.Detectors(scale * file["positions"]), float(file["sampling_rate"]), speed or 1500
        return pat.Scan(file["signals"].astype(np.float32), *rig), pat.Image(
            file["p0"].astype(np.float32), grid
        )


def fine_detail(image, truth):
    """Return the correlation of two images, each less its 0.4 mm Gaussian blur."""
    first, second = (
        one.data - ndimage.gaussian_filter(one.data, 0.4e-3 / truth.grid.pixel_size) for one in (image, truth)
    )
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def unexplained(scan):
    """Return the share of every second detector's whitened power that an image from the others leaves."""
    grid = pat.Grid((256, 256), 0.1e-3)
    traces = np.arange(scan.signals.shape[-2])
    used, unused = (pat.leave_out(scan, traces[first::2]) for first in (1, 0))
    operator = ConvolutionOperator(grid, unused.acquisition, scan.samples, "cpu")
    image = pat.reconstruct(used, grid=grid, method="model-based").data
    in_band = (operator.frequencies > MOUSE_BAND[0]) & (operator.frequencies < MOUSE_BAND[1])
    measured, predicted = (
        data[0].view(np.complex64)[:, in_band].astype(complex)
        for data in (operator.data_of(unused.signals[None]), operator.forward(image[None]))
    )

    def smooth(terms):
        return ndimage.gaussian_filter1d(terms.sum(axis=0), in_band.sum() / 20)

    left = measured - predicted * smooth(measured * predicted.conj()) / smooth(abs(predicted) ** 2)
    weights = 1 / smooth(abs(measured) ** 2)
    return (weights * abs(left) ** 2).sum() / (weights * abs(measured) ** 2).sum()


def draft_error():
    """Return the relative L2 error of a slider's draft of `body` in focus, after a drag of 30 m/s."""
    focused = pat.autofocus(realistic("body")[0], solve="medium").scan
    grid = pat.Grid((256, 256), 0.08e-3)
    exact = pat.reconstruct(focused, grid=grid).data
    projector = pat.Backprojector(pat.calibrate(focused, sound_speed=focused.sound_speed - 30), grid=grid)
    draft = projector.draft(sound_speed=focused.sound_speed, medium=focused.medium).data
    return np.linalg.norm(draft - exact) / np.linalg.norm(exact)


def accuracy():
    """Print the errors on the realistic and the measured scans."""
    for label, scale in (("as stated", 1), ("5 % too large", 1.05)):
        scan, truth = realistic("body", scale=scale)
        detail = fine_detail(pat.correct(scan, grid=truth.grid), truth)
        row(f"`body`, radius {label}: correlation of fine detail, default `correct`", f"{detail:.3f}")
    label = "`body`: a slider's draft of 256² against the exact image, relative L2 error"
    row(label, f"{100 * draft_error():.1f} %")
    for name in ("probe", "handheld"):
        scans = [realistic(name, speed)[0] for speed in (1455, 1545)]
        frames = [pat.Scan(one, acquisition=scan.acquisition) for scan in scans for one in scan.signals]
        errors = [abs(pat.autofocus(frame, solve="sound_speed").sound_speed - 1500) for frame in frames]
        row(f"`{name}`, bare, from 3 % either way: the largest error", f"{max(errors):.1f} m/s")

    path = DATA / "measured" / "linear_point_target.mat"
    scan = pat.autofocus(
        pat.read(path, detectors=pat.Line(0.3e-3, 128), sampling_rate=40e6, sound_speed=1400)
    ).scan

    def width(speed):
        grid = pat.Grid((30, 160), 20e-6, (5.5e-3, 14.06e-3 * speed / 1400))
        profile = pat.reconstruct(scan.restated(sound_speed=speed), grid=grid, envelope=True).data.max(axis=0)
        return (ndimage.zoom(profile, 20) > profile.max() / 2).sum()

    narrowest = min(map(width, range(1340, 1420, 2)))
    row(
        "`linear_point_target`: the point's width, and the least at any speed",
        f"{width(scan.sound_speed)} µm at {scan.sound_speed:.0f} m/s; {narrowest} µm",
    )

    mouse = pat.read(DATA / "measured" / "arc_mouse_patato.hdf5")
    mouse = pat.Scan(mouse.signals[0], acquisition=mouse.acquisition)
    used = pat.leave_out(mouse, range(1, 256, 2))
    clean = pat.clean(mouse)
    one, body = (pat.autofocus(used, solve=solve) for solve in ("sound_speed", "medium"))
    best = min(unexplained(pat.calibrate(clean, sound_speed=one.sound_speed + step)) for step in (-5, 0, 5))
    through = unexplained(pat.calibrate(clean, sound_speed=body.sound_speed, medium=body.medium))
    label = "The mouse: unused detectors' power left unexplained, at one speed and through its medium"
    row(label, f"{best:.2f} and {through:.2f}")


def times():
    """Print the times for 256 detectors."""
    scan, truth = realistic("body")
    water = pat.simulate(
        truth, scan.detectors, sampling_rate=40e6, transducer=pat.Transducer(4e6), snr=30, seed=0
    )
    medium = pat.autofocus(scan, solve="medium").medium
    projector = pat.Backprojector(pat.calibrate(scan, medium=medium), grid=pat.Grid((256, 256), 0.08e-3))
    probe, _ = realistic("probe")
    for label, work, repeats in (
        ("Two speeds, 256 detectors", lambda _: pat.autofocus(scan, solve="medium", two_speeds=True), 3),
        ("The map", lambda _: pat.autofocus(scan, solve="medium"), 1),
        ("The default's search in plain water", lambda _: best_focus(water), 3),
        ("One speed under a line of 128", lambda _: pat.autofocus(probe), 3),
        ("An image of 256² through a new medium", lambda i: projector.image(20e-3 + i * 1e-6), 15),
    ):
        row(label, spell(median_time(work, repeats, warm_up=1)))


def of_body(body):
    """Return the error in a body's mean speed, and the PSNR at one speed, as found, and with the true map."""
    grid = body.truth.grid

    def psnr(method, **stated):
        image = pat.reconstruct(pat.calibrate(body.scan, **stated), grid=grid, method=method)
        return pat.compare(image, body.truth).psnr

    focus = pat.autofocus(body.scan, solve="medium")
    found = focus.medium.speed_at(body.medium.grid.points[body.inside]).mean()
    speeds = body.scan.sound_speed + np.arange(-10, 75, 5)
    single = max(speeds, key=lambda speed: psnr("auto", sound_speed=speed))
    cases = {"sound_speed": single}, {"radius": focus.radius, "medium": focus.medium}, {"medium": body.medium}
    return found - body.mean_speed, *(psnr("model-based", **stated) for stated in cases)


def simulated(results):
    """Print the summary of what `of_body` gave."""
    errors, single, found, true = np.transpose(results)
    shares = 100 * (found - single) / (true - single)
    row(
        f"{len(errors)} bodies: the error in the mean speed, on average and at most",
        f"{abs(errors).mean():.1f} and {abs(errors).max():.1f} m/s",
    )
    row(
        "Their PSNR at the best single speed, as found, and with the true map",
        ", ".join(f"{one.mean():.1f} dB" for one in (single, found, true)),
    )
    row(
        "The share of the true map's gain, on average and at least",
        f"{shares.mean():.0f} % and {shares.min():.0f} %",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", default="times", choices=("times", "accuracy", "bodies"))
    part = parser.parse_args().part
    row("Case", "Result")
    row("---", "---")
    if part == "bodies":
        sys.path.append(str(HERE.parent / "tests"))
        import bodies

        simulated([of_body(bodies.body(seed)) for seed in range(20, 40)])
    else:
        {"times": times, "accuracy": accuracy}[part]()
