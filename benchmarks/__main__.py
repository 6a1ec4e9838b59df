"""Runs the benchmarks and prints Markdown tables: python -m benchmarks [PART ...] [--rows N]"""

import argparse
import os
import platform
import warnings
from importlib.metadata import version

from benchmarks import explorer, growing, nodes
from dtcore import DataWarning

PARTS = {
    "grow": growing.main,
    "cliffs": growing.cliffs,
    "candidates": nodes.candidates,
    "stability": nodes.resampling,
    "read": nodes.reading,
    "start": explorer.startup,
    "keys": explorer.keys,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
parser.add_argument("--rows", type=int, default=1_000_000)
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"there is no part {min(unknown)}")

warnings.simplefilter("ignore", DataWarning)
libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "pandas", "scikit-learn"))
print(
    f"{platform.machine()}, {os.cpu_count()} cores; Python {platform.python_version()}, {libraries}"
)
for part in arguments.parts or PARTS:
    PARTS[part](arguments.rows)
