"""`correct` with its defaults, from bare signals and a radius that is 20 % off."""

import matplotlib.font_manager
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import napari_patsr as pat
from napari_patsr.core import paper

from ..timing import DATA
from .common import BLANK, FAMILIES, GRID, das, gallery, means, table


def lettering(rng):
    """Return three random letters. No shape that a model was trained on is a letter."""
    picture = Image.new("L", (512, 512))
    font = ImageFont.truetype(matplotlib.font_manager.findfont("DejaVu Sans"), rng.uniform(130, 190))
    ImageDraw.Draw(picture).text((256, 256), "".join(rng.choice(list("ABEGKPRSTaeg238"), 3)), 255, font, "mm")
    return pat.Image(np.asarray(picture.rotate(rng.uniform(-40, 40)).reduce(4)) / 255, GRID)


def graded_disc(rng):
    """Return a disc whose brightness falls from one side to the other."""
    radius, (x, y), angle = rng.uniform(3e-3, 7e-3), rng.uniform(-2e-3, 2e-3, 2), rng.uniform(0, 2 * np.pi)
    dx, dy = GRID.x - x, GRID.y[:, None] - y
    return pat.Image(
        (np.hypot(dx, dy) < radius) * (0.6 + 0.4 * (dx * np.cos(angle) + dy * np.sin(angle)) / radius), GRID
    )


def bare(truth, varied, rng):
    """Return signals with no word of their transducer, waves or phase."""
    ring, band, waves = paper.RING, paper.TRANSDUCER, 2
    if varied:
        ring = pat.Ring(rng.uniform(35e-3, 50e-3), int(rng.choice((128, 256, 512))))
        band, waves = pat.Transducer(rng.uniform(1.5e6, 5e6), rng.uniform(0.6, 0.9)), int(rng.choice((2, 3)))
    scan = pat.simulate(
        truth,
        ring,
        samples=2400 if varied else 2000,
        transducer=band,
        waves=waves,
        snr=rng.uniform(35, 55),
        seed=0,
    )
    if varied:
        scan = pat.clean(scan, phase=rng.uniform(-30, 30))
    return pat.Scan(scan.signals, ring.with_radius(ring.radius * rng.choice((0.8, 1.2))), 50e6)


def page(options):
    """Return the page."""
    rng, tables, pictures = np.random.default_rng(options.first_seed + 1000), [], {}
    seeds = range(options.first_seed + 1000, options.first_seed + 1000 + options.objects)
    kinds = {family: [pat.phantom(family, seed) for seed in seeds] for family in FAMILIES}
    kinds |= {"lettering": [lettering(rng) for _ in seeds], "graded disc": [graded_disc(rng) for _ in seeds]}
    for varied in (False, True):
        rows = []
        for kind, truths in kinds.items():
            scores, withheld = [], 0
            for truth in truths:
                scan = bare(truth, varied, rng)
                alone = pat.correct(scan, grid=GRID, model="focused", check=False)
                images = das(scan), das(pat.autofocus(scan).scan), alone, pat.correct(scan, grid=GRID)
                withheld += images[-1].report.verdict == "physical"
                scores.append([pat.compare(image, truth) for image in (BLANK, *images)])
                pictures.setdefault(kind, [truth, *images])
            worst = min(row[-1].correlation for row in scores)
            rows.append([kind, *map(means, zip(*scores, strict=True)), f"{worst:.3f}", withheld])
        titles = ["Back-projection", "Focused back-projection", "`focused` alone", "Default"]
        tables.append(table(["Objects", "Blank", *titles, "Lowest correlation", "Withheld"], rows))

    measured = []
    for name, radius, span in (("three_discs", 43.8e-3, 360), ("letter_t", 49.8e-3, 350)):
        scan = pat.read(
            DATA / "measured" / f"circular_{name}.mat",
            detectors=pat.Ring(1.2 * radius, span=span),
            sampling_rate=50e6,
        )
        measured.append([f"`circular_{name}`", pat.correct(scan, grid=pat.Grid((160, 160), 0.16e-3)).report])
    return [
        "# A wrong radius",
        f"{options.objects} unseen objects of each kind at 35 to 55 dB, as bare signals with a "
        "radius 20 % off. Each "
        "cell is the mean PSNR (dB) / SSIM / correlation. A withheld prediction is scored as what "
        "`correct` returned. Both networks were trained on this simulator, and `focused` on such objects "
        "and rigs, which flatters it.",
        "## On the paper's rig",
        tables[0],
        gallery(
            options.output / "default-images.png", ["Truth", *(t.replace("`", "") for t in titles)], pictures
        ),
        "## On other rigs",
        "Radii of 35 to 50 mm, 128 to 512 detectors, bands of 1.5 to 5 MHz, 2D or 3D waves, and "
        "phases within ±30°.",
        tables[1],
        "## On measured scans",
        table(["Scan", "Report"], measured),
    ]
