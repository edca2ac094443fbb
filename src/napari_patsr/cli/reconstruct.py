"""``patsr reconstruct``: cleaning, autofocus and any registered method."""

import argparse

from ..calibration.autofocus import AutofocusOptions
from ..calibration.cleaning_plan import CleaningOptions
from ..core.medium import Medium
from ..core.steps import Step
from ..io.rigs import rig_of
from ..io.writing import write
from ..pipeline.steps import call_step, result_of, with_autofocus
from ..reconstruction.field_of_view import GridOptions
from ..reconstruction.registry import METHODS, every_option, methods_with
from .console import progress_bar
from .files import add_imaging, open_truth, require_outputs, store_and_score
from .flags import Arguments, add_flag, add_flags, flag_of, given, listed, refuse
from .media import MEDIUM_FLAGS, add_medium, open_medium
from .scans import add_source, open_scan


def describe(parser: argparse.ArgumentParser) -> None:
    """Add this command's flags."""
    add_imaging(parser)
    parser.add_argument(
        "--save-rig", metavar="FILE", help="Store the rig as focused (.json), to use as --rig"
    )
    add_source(parser, phase=False)

    self_cleaning = [name for name, method in METHODS.items() if method.needs_clean_scan]
    group = parser.add_argument_group(
        "cleaning",
        f"Any of these asks for it. The methods {listed(self_cleaning)} clean without being asked.",
    )
    group.add_argument(
        "--clean", action="store_true", help="Remove offset, laser spike and drift, and put the phase right"
    )
    add_flags(group, CleaningOptions)

    group = parser.add_argument_group("autofocus", "Any of these asks for it.")
    group.add_argument(
        "--autofocus", action="store_true", help="Find the radius or the sound speed, whichever is uncertain"
    )
    add_flags(group, AutofocusOptions)

    group = parser.add_argument_group("method")
    labels = "; ".join(f"{name}: {method.label}" for name, method in METHODS.items())
    group.add_argument("--method", choices=METHODS, default="auto", help=labels.replace("%", "%%"))
    for name, option in every_option().items():
        takers = methods_with(name)
        add_flag(group, option, remark=f"for {', '.join(takers)}" if len(takers) < len(METHODS) else "")
    add_medium(parser).add_argument(
        "--no-medium", action="store_true", help="Leave out the scan's own medium"
    )


def run(arguments: Arguments) -> None:
    """Read, clean, focus, reconstruct and store."""
    _refuse_other_methods_flags(arguments)
    truth = open_truth(arguments)
    if arguments.save_rig is not None:
        require_outputs(arguments, {"save_rig": (".json",)})
    medium = open_medium(arguments)
    # The phase goes to `clean`. Stated on reading, it would make a clean scan count as raw again.
    scan = open_scan(Arguments(**vars(arguments) | {"phase": None}))
    print(f"{arguments.scan}: {scan}")
    for step in _preparation(arguments, medium):
        returned = call_step(step, scan, device=arguments.device)
        if step.kind.attribute:
            print(f"{step.function.capitalize()}: {returned}")
        scan = result_of(step, returned)  # type: ignore[assignment]
    if arguments.save_rig:
        write(arguments.save_rig, rig_of(scan), overwrite=arguments.overwrite)
    grid = GridOptions(**given(arguments, GridOptions)).grid_for(scan, truth)
    how = {"grid": grid, "method": arguments.method, **given(arguments, every_option())}
    with progress_bar("Reconstructing") as progress:
        image = call_step(Step("reconstruct", how), scan, device=arguments.device, progress=progress)
    if image.findings:
        print(image.findings)
    store_and_score(arguments, image, truth)


def _preparation(arguments: Arguments, medium: Medium | None) -> list[Step]:
    """Return the steps between reading and reconstruction."""
    cleaning = given(arguments, CleaningOptions)
    steps = [Step("clean", cleaning)] if cleaning or arguments.clean else []
    focusing = given(arguments, AutofocusOptions)
    focuses = bool(focusing or arguments.autofocus)
    steps = with_autofocus(steps, focusing) if focuses else steps
    if medium is None and not arguments.no_medium:
        return steps
    stated = Step("calibrate", {"medium": medium or False})
    # Only the search for a medium can start from one.
    return [*steps, stated] if medium and focuses and arguments.solve != "medium" else [stated, *steps]


def _refuse_other_methods_flags(arguments: Arguments) -> None:
    for name, option in every_option().items():
        if arguments.method not in (takers := methods_with(name)):
            refuse(arguments, [flag_of(option)], f"It is for --method {', '.join(takers)}.")
    if arguments.no_medium:
        refuse(arguments, MEDIUM_FLAGS, "It gives a medium, and --no-medium asks for none.")
    if not METHODS[arguments.method].takes_medium:
        takers = [name for name, method in METHODS.items() if method.takes_medium]
        refuse(arguments, MEDIUM_FLAGS, f"Tissue is for --method {', '.join(takers)}.")
