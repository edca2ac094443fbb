"""The shipped networks alone, on unseen objects at a wrong radius."""

import numpy as np

import napari_patsr as pat

from .common import BLANK, FAMILIES, alone, curves, das, gallery, means, scanned, table

ERRORS = (-0.15, -0.1, -0.05, 0, 0.05, 0.1, 0.15)


def page(options):
    """Return the page."""
    rng, rows, plotted, pictures, right = np.random.default_rng(options.first_seed), [], {}, {}, []
    for family in FAMILIES:
        truths = [pat.phantom(family, options.first_seed + i) for i in range(options.objects)]
        plotted[family] = {"Back-projection": [], "DUNet": [], "UNet_C + DUNet": []}
        for error in ERRORS:
            scans = [scanned(truth, error, rng) for truth in truths]
            images = [(das(scan), alone(scan, "dunet"), alone(scan, "unetc+dunet")) for scan in scans]
            right += [row[2].report.family == family for row in images]
            scores = [
                [pat.compare(image, truth) for image, truth in zip(column, truths, strict=True)]
                for column in zip(*images, strict=True)
            ]
            for values, column in zip(plotted[family].values(), scores, strict=True):
                values.append(np.mean([score.correlation for score in column]))
            rows.append(
                [
                    family,
                    f"{error:+.0%}",
                    means([pat.compare(BLANK, truth) for truth in truths]),
                    *map(means, scores),
                ]
            )
        pictures[f"{family}, {error:+.0%}"] = [truths[0], *images[0]]
    return [
        "# The networks alone, at a wrong radius",
        f"{options.objects} unseen objects a family at each error, on the paper's rig at 35 to 55 "
        "dB, with no "
        "refocusing and no check. Each cell is the mean PSNR (dB) / SSIM / correlation.",
        table(["Family", "Radius error", "Blank", *plotted[family]], rows),
        f"UNet_C named the right family for {sum(right)} of {len(right)} scans.",
        curves(options.output / "wrong-radius-curves.png", ERRORS, plotted),
        gallery(options.output / "wrong-radius-images.png", ["Truth", *plotted[family]], pictures),
    ]
