"""``patsr demo``: a simulated scan at a wrong radius, focused and corrected."""

import argparse
import itertools
import os
import sys
from pathlib import Path

from ..core import paper, units
from ..io.paths import PICTURES
from .files import require_outputs
from .flags import Arguments, add_overwrite

_WRONG_RADIUS = 1.05 * paper.RADIUS


def describe(parser: argparse.ArgumentParser) -> None:
    """Add this command's flags."""
    parser.add_argument(
        "-o", "--output", metavar="FILE", help=f"Write a figure ({', '.join(PICTURES)}) and open no viewer"
    )
    add_overwrite(parser)


def run(arguments: Arguments) -> None:
    """Show the result in napari or, with no display, in a figure file."""
    from ..analysis.scores import compare
    from ..calibration.autofocus import autofocus
    from ..calibration.manual import calibrate
    from ..phantoms.families import USUAL_OVERSAMPLING, phantom
    from ..physics.simulation import simulate
    from ..pipeline.correction import correct
    from ..pipeline.reconstruction import reconstruct

    require_outputs(arguments, {"output": PICTURES})
    truth = phantom("vasculature")
    source = phantom("vasculature", grid=truth.grid.finer(USUAL_OVERSAMPLING))
    scan = simulate(source, samples=paper.SAMPLES, transducer=paper.TRANSDUCER, snr=paper.SNR, seed=0)
    scan = calibrate(scan, radius=_WRONG_RADIUS)
    focus = autofocus(scan)
    results = {
        f"Wrong radius ({units.RADIUS.spell(_WRONG_RADIUS)})": reconstruct(scan, grid=truth.grid),
        f"Focused ({units.RADIUS.spell(focus.radii[0])})": reconstruct(focus.scan, grid=truth.grid),
    }
    corrected = correct(scan, grid=truth.grid)
    results["Corrected"] = corrected
    print(corrected.report)
    for name, image in results.items():
        print(f"{name}: {compare(image, truth)}")

    images = {"Ground truth": truth} | results
    if arguments.output is None and (obstacle := _obstacle()) is None:
        from ..plugin.demo import open_viewer

        open_viewer(focus.scan, images)
        return
    from ..io.writing import write

    names = ("patsr-demo.png" if n == 1 else f"patsr-demo-{n}.png" for n in itertools.count(1))
    path = arguments.output or next(name for name in names if not Path(name).exists())
    write(path, images, overwrite=arguments.overwrite)
    print(f"Wrote {path}" + ("" if arguments.output else f", as {obstacle}"))


def _obstacle() -> str | None:
    """Return why no window can open, if none can."""
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return "there is no display"
    from ..plugin.demo import qt_obstacle

    return qt_obstacle()
