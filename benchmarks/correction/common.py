"""What the sections share."""

import numpy as np
from matplotlib.figure import Figure

import napari_patsr as pat
from napari_patsr.core import paper

FAMILIES = ("two-point", "multi-ellipse", "vasculature")
GRID = paper.GRID
BLANK = pat.Image(np.zeros(GRID.shape), GRID)


def scanned(truth, error, rng):
    """Return the paper's scan of `truth` at 35 to 55 dB, said to be at a radius that is off by `error`."""
    noise = {"snr": rng.uniform(35, 55), "seed": int(rng.integers(2**31))}
    scan = pat.simulate(truth, samples=paper.SAMPLES, transducer=paper.TRANSDUCER, **noise)
    return pat.calibrate(scan, radius=paper.RADIUS * (1 + error))


def alone(scan, model):
    """Return a network's prediction with no refocusing and no check."""
    return pat.correct(scan, model=model, grid=GRID, refocus=False, check=False)


def das(scan):
    """Return the paper's back-projection."""
    return pat.reconstruct(scan, grid=GRID, method="das")


def means(scores):
    """Return the mean PSNR, SSIM and correlation as one cell."""
    return "{:.1f} / {:.3f} / {:.3f}".format(
        *np.mean([(s.psnr, s.ssim, s.correlation) for s in scores], axis=0)
    )


def table(header, rows):
    """Return a Markdown table."""
    return "\n".join(
        "| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows]
    )


def gallery(path, titles, rows):
    """Draw rows of images under column `titles`. The first of a row is its truth, if it has one."""
    figure = Figure(figsize=(1.9 * len(titles), 1.95 * len(rows) + 0.3), layout="constrained")
    for line, (label, images) in zip(
        figure.subplots(len(rows), len(titles), squeeze=False), rows.items(), strict=True
    ):
        line[0].set_ylabel(label, fontsize=9)
        for axes, title, image in zip(line, titles, images, strict=True):
            axes.imshow(image.data, cmap="gray", vmin=0)
            axes.set(xticks=[], yticks=[])
            axes.set_title(title if label == next(iter(rows)) else "", fontsize=9)
            if titles[0] == "Truth" and image is not images[0]:
                axes.text(
                    3, 12, f"{pat.compare(image, images[0]).correlation:.2f}", color="yellow", fontsize=9
                )
    figure.savefig(path, dpi=80)
    return f"![{', '.join(titles)}]({path.name})"


def curves(path, errors, correlations):
    """Plot ``correlations[family][method]`` against the radius error."""
    figure = Figure(figsize=(11, 3.1), layout="constrained")
    for axes, (family, methods) in zip(figure.subplots(1, 3, sharey=True), correlations.items(), strict=True):
        for method, values in methods.items():
            axes.plot(np.multiply(errors, 100), values, ".-", label=method)
        axes.axhline(0.8, color="grey", linestyle=":")
        axes.set(title=family, xlabel="radius error (%)", ylim=(-0.2, 1.03))
    figure.axes[0].set_ylabel("correlation")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=85)
    return f"![Correlation against radius error]({path.name})"
