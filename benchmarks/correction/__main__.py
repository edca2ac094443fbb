"""Write the tables and plots in docs/results. Run as ``python -m benchmarks.correction [SECTION ...]``."""

import argparse
import importlib
from pathlib import Path

SECTIONS = (
    "wrong_radius",
    "default",
    "unseen_rigs",
    "faulty_rigs",
    "measured",
    "check",
    "training",
    "own_rig",
    "paper",
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", default=SECTIONS, help=", ".join(SECTIONS))
parser.add_argument("--output", type=Path, default=Path(__file__).parents[2] / "docs" / "results")
parser.add_argument(
    "--work", type=Path, default=Path("build"), help="for trained networks, and pictures of others' data"
)
parser.add_argument(
    "--first-seed", type=int, default=10_000, help="the seeds from here on are the test objects"
)
parser.add_argument("--objects", type=int, default=50, help="of each family")
parser.add_argument("--full-size", action="store_true", help="train them at the paper's widths; needs a GPU")
options = parser.parse_args()
options.work.mkdir(exist_ok=True)
for section in options.sections:
    page = importlib.import_module(f".{section}", __package__).page(options)
    (options.output / f"{section}.md").write_text("\n\n".join(page) + "\n", encoding="utf-8")
    print(*page, sep="\n\n")
