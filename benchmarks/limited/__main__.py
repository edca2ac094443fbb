"""Write docs/results/limited_view.md. Run as ``python -m benchmarks.limited``.

Networks and scores that are already in the work folder are kept, so the command can be stopped and run again.
"""

import argparse
from pathlib import Path

from ..timing import DATA
from . import page
from .methods import TABLE, train

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--masks", type=Path, default=DATA / "vessels" / "test", help="the folder of test masks")
parser.add_argument(
    "--train-masks", type=Path, default=DATA / "vessels" / "train", help="for Table 1's networks"
)
parser.add_argument("--patches", type=int, default=500)
parser.add_argument("--work", type=Path, default=Path("build"))
parser.add_argument("--output", type=Path, default=Path(__file__).parents[2] / "docs" / "results")
parser.add_argument(
    "--only", nargs="+", metavar="METHOD", help="only train and score these, and write no page"
)
options = parser.parse_args()
options.work.mkdir(exist_ok=True)
for name, recipe in TABLE.items():
    if name in (options.only or TABLE):
        train(options.work / recipe, options.train_masks)
if options.only:
    for name in options.only:
        print(name, page.scores_of(name, options), flush=True)
else:
    text = "\n\n".join(page.page(options)) + "\n"
    (options.output / "limited_view.md").write_text(text, encoding="utf-8")
    print(text)
