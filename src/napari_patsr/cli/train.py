"""``patsr train``: a model for a scan's rig, for a rig that is only described, or from pairs of images."""

import argparse
import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..calibration.repeated_frames import FrameOptions
from ..core.acquisition import Acquisition
from ..core.errors import PatsrError
from ..core.options import options_of
from ..core.scan import Scan
from ..core.units import SAMPLE_COUNT
from ..io.description import ReadOptions
from ..learning.options import TrainingOptions
from ..physics.simulation import SimulationOptions
from .files import PictureOptions, open_pictures
from .flags import Arguments, add_flag, add_flags, flags_of, given, listed, refuse, report_unused, typed
from .media import MEDIUM_FLAGS, add_medium, open_medium
from .rigs import missing_flags, stated_rig
from .scans import SOURCE_FLAGS, add_source, described, open_scan

if TYPE_CHECKING:
    from ..learning.training.update import Update

_RIG_FLAGS = [*SOURCE_FLAGS, "--samples"]
_SIMULATION_FLAGS = ["--scan", "--scans", *_RIG_FLAGS, *MEDIUM_FLAGS]


def describe(parser: argparse.ArgumentParser) -> None:
    """Add this command's flags."""
    parser.add_argument(
        "name", help="A plain name, to use as `--model NAME` later, or a folder such as ./model"
    )
    parser.add_argument(
        "--scan",
        metavar="FILE",
        help="Take geometry, sampling and band from this scan. Without it, the rig's flags can state them.",
    )
    parser.add_argument(
        "--scans",
        nargs="+",
        metavar="FILE",
        help="Learn from these too, by predicting held-out detectors. The first is the default --scan.",
    )
    samples = replace(options_of(SimulationOptions)["samples"], unset="enough to cross the field")
    add_flag(parser, samples, remark="for a rig with no --scan")
    parser.add_argument(
        "--pairs",
        nargs=2,
        action="append",
        metavar=("IMAGE", "TRUTH"),
        help="Train on these images; may be repeated",
    )
    add_flags(parser, PictureOptions)
    add_flags(parser, TrainingOptions)
    parser.add_argument("--resume", action="store_true", help="Go on from the last checkpoint")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="Simulate on this dask.distributed cluster")
    add_source(parser)
    add_medium(parser)


def run(arguments: Arguments) -> None:
    """Train, with a line for each stage and each round."""
    from tqdm import tqdm

    from ..learning.store.cards import model_card
    from ..learning.store.catalogue import CARD
    from ..learning.training.results import outcome_of
    from ..learning.training.train import run_folder, train

    how = _resumed(arguments) if arguments.resume else given(arguments, TrainingOptions) | _data(arguments)
    printed = set()
    with tqdm(total=1.0, leave=False, disable=None, bar_format="{l_bar}{bar}|{postfix}") as bar:

        def report(update: "Update") -> None:
            bar.set_postfix_str(str(update), refresh=False)
            bar.update(update.done - bar.n)
            news = update.part, update.message, len(update.losses)
            if news in printed:
                return
            printed.add(news)
            if update.message:
                bar.write(update.message)
            elif update.losses:
                training, validation = update.losses[-1]
                bar.write(f"{update}: loss {training:.4g}, validation {validation:.4g}")

        try:
            folder = train(arguments.name, **how, scheduler=arguments.scheduler, progress=report)
        except KeyboardInterrupt as stop:
            folder = run_folder(arguments.name)
            if (folder / CARD).exists():
                bar.write(f"The best model so far is in {folder}. {outcome_of(model_card(folder))}")
            raise PatsrError(
                "Stopped. The same command with --resume goes on from the last checkpoint."
            ) from stop
    print(f"The model is in {folder}")


def _resumed(arguments: Arguments) -> dict[str, Any]:
    """Return the keywords that resume a run. The command that began it may be repeated whole."""
    settled = [*flags_of(TrainingOptions, PictureOptions), "--pairs", *_SIMULATION_FLAGS]
    settled.remove("--part")
    report_unused(typed(arguments, settled), "A resumed run keeps the settings that it began with.")
    return {"resume": True, "part": arguments.part}


def _data(arguments: Arguments) -> dict[str, Any]:
    """Return the keywords that say what to train on."""
    if arguments.pairs:
        refuse(arguments, [*_SIMULATION_FLAGS, "--scheduler"], "With --pairs, nothing is simulated.")
        files = [file for pair in arguments.pairs for file in pair]
        images = open_pictures(files, arguments.pixel_size, "--pixel-size")
        return {"pairs": list(zip(images[::2], images[1::2], strict=True))}
    refuse(arguments, ["--pixel-size"], "It is for the images of --pairs.")
    medium = open_medium(arguments)
    if medium and arguments.waves == 3:
        refuse(arguments, ["--waves"], "Scans through tissue are simulated with 2D waves.")
    if arguments.scan is not None or arguments.scans:
        refuse(arguments, ["--samples"], "The scan has its own length.")
        files = list(dict.fromkeys(filter(None, [arguments.scan, *(arguments.scans or ())])))
        opened = {file: open_scan(argparse.Namespace(**vars(arguments) | {"scan": file})) for file in files}
        scans = arguments.scans and [opened[file] for file in arguments.scans]
        return {"scan": opened.get(arguments.scan), "scans": scans, "medium": medium}
    if not typed(arguments, _RIG_FLAGS):
        return {"medium": medium}
    scan = _blank_scan(_described_rig(arguments), arguments.samples)
    print(f"Training for {scan}")
    return {"scan": scan, "medium": medium}


def _described_rig(arguments: Arguments) -> Acquisition:
    """Return the rig that the flags describe. With no scan to estimate from, they must state all of it."""
    for_signals = [flag for flag in flags_of(ReadOptions, FrameOptions) if flag != "--leave-out"]
    refuse(arguments, [*for_signals, "--phase"], "That describes the signals of a --scan, and none is given.")
    description = described(arguments)
    stated, radius = stated_rig(arguments, description.stated)
    rig = description.stated | stated
    missing = list(missing_flags(arguments, rig).values())
    if not ("detectors" in rig and rig["detectors"].count) and arguments.count is None:
        missing.append("--count")
    if "transducer" not in rig:
        missing.append("--frequency in MHz or --ideal, or a --response")
    if missing:
        flags = listed(typed(arguments, _RIG_FLAGS))
        raise PatsrError(
            f"With no --scan, {flags} must be part of a whole rig to train for. Add {'; '.join(missing)}."
        )
    detectors = rig["detectors"] if radius is None else rig["detectors"].with_radius(radius)
    if arguments.leave_out or not description.lists_working_positions:
        detectors = detectors.with_dead((*detectors.dead, *(description.options.leave_out or ())))
    return replace(Acquisition(**rig), detectors=detectors, phase=0)


def _blank_scan(rig: Acquisition, samples: int | None) -> Scan:
    """Return a scan of a rig with no signal in it, which is all that `train` needs of one."""
    positions = rig.detectors.positions
    if samples is None:
        # The field lies within a ring, or is the square in front of a line.
        circle = rig.detectors.circle
        crossing = 2 * circle.radius if circle else math.sqrt(2) * np.hypot(*np.ptp(positions, axis=0))
        samples = math.ceil((crossing / rig.sound_speed - rig.time_offset) * rig.sampling_rate)
        SAMPLE_COUNT.check("number of samples that cross the field", samples)
    return Scan(np.zeros((len(positions), samples), np.float32), acquisition=rig, cleaned=True)
