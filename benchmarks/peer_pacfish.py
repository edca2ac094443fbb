"""Time PACFISH's "load" or "save" of scan.hdf5 in the current folder."""

import json
import sys

import pacfish
from timing import usual_time

scan = pacfish.load_data("scan.hdf5")
jobs = {
    "load": lambda i: pacfish.load_data("scan.hdf5"),
    "save": lambda i: pacfish.write_data("peer.hdf5", scan),
}
print(json.dumps({"seconds": usual_time(jobs[sys.argv[1]])}))
