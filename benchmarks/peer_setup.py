"""Import this before k-wave-python, which would fetch its C++ solvers. The Python solver needs none."""

import urllib.request
from pathlib import Path

urllib.request.urlretrieve = lambda _, path: Path(path).touch()
