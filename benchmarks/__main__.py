"""Runs the benchmarks and prints Markdown tables: python -m benchmarks [PART ...] [OPTIONS]"""

import argparse
import os
import platform
import warnings
from importlib import import_module
from importlib.metadata import version

from dtcore import DataWarning

# Each part's module and function. Modules are imported on use, so only `growing` needs XGBoost.
PARTS = {
    "grow": ("growing", "main"),
    "cliffs": ("growing", "cliffs"),
    "real": ("real", "tables"),
    "predict": ("real", "predicting"),
    "leaves": ("real", "leaf_limits"),
    "candidates": ("nodes", "candidates"),
    "stability": ("nodes", "resampling"),
    "read": ("reading", "main"),
    "ratios": ("ratios", "main"),
    "handover": ("handover", "main"),
    "questions": ("questions", "main"),
    "databases": ("databases", "main"),
    "start": ("explorer", "startup"),
    "keys": ("explorer", "keys"),
}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
parser.add_argument("--rows", type=int, default=1_000_000)
parser.add_argument(
    "--file",
    action="append",
    default=[],
    metavar="PATH[:TARGET]",
    help="a further table for the part real; may be repeated",
)
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"there is no part {min(unknown)}")

warnings.simplefilter("ignore", DataWarning)
libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "pandas", "scikit-learn"))
print(
    f"{platform.machine()}, {os.cpu_count()} cores; Python {platform.python_version()}, {libraries}"
)
for part in arguments.parts or PARTS:
    module, function = PARTS[part]
    run = getattr(import_module(f"benchmarks.{module}"), function)
    run(arguments.file if part == "real" else arguments.rows)
