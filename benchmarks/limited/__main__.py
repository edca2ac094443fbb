"""Write a page of limited-view results into docs/results. Run as ``python -m benchmarks.limited``.

Networks and scores that are already in the work folder are kept, so the command can be stopped and run again.
"""

import argparse
from pathlib import Path

from ..timing import DATA
from . import page, probe, table_1

# Each page's file, what makes it, and its number of test patches.
PAGES = {
    "shipped": ("limited_view.md", page.page, 500),
    "table": ("limited_view_table.md", table_1.page, 100),
    "probe": ("limited_view_probe.md", probe.page, None),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "page",
    nargs="?",
    choices=PAGES,
    default="shipped",
    help="the shipped models on the benchmark, the paper's Table 1, or the paper's network on real probes",
)
parser.add_argument("--masks", type=Path, default=DATA / "vessels" / "test", help="the folder of test masks")
parser.add_argument(
    "--train-masks", type=Path, default=DATA / "vessels" / "train", help="for Table 1's networks"
)
parser.add_argument("--patches", type=int, help="by default 500, or 100 for Table 1")
parser.add_argument("--rounds", type=int, help="of Table 1's training, in place of the recipes'")
parser.add_argument(
    "--trained-only", action="store_true", help="make Table 1 of the networks that are done, and train none"
)
parser.add_argument("--work", type=Path, default=Path("build"))
parser.add_argument("--output", type=Path, default=Path(__file__).parents[2] / "docs" / "results")
parser.add_argument(
    "--only", nargs="+", metavar="METHOD", help="only score these on the benchmark, and write no page"
)
options = parser.parse_args()
file, make_page, usual_patches = PAGES[options.page]
options.patches = options.patches or usual_patches
options.work.mkdir(exist_ok=True)
if options.only:
    for name in options.only:
        print(name, page.scores_of(name, options), flush=True)
else:
    text = "\n\n".join(make_page(options)) + "\n"
    (options.output / file).write_text(text, encoding="utf-8")
    print(text)
