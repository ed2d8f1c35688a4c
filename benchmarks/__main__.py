"""Run Posteriori beside its peers on generated data, and print the ratios as Markdown."""

import argparse
import os
import platform
import re
from importlib.metadata import version
from itertools import groupby
from pathlib import Path

from benchmarks.cases import CASES

PACKAGES = ["posteriori", "numba", "numpy", "scikit-learn", "spectral", "onnxruntime", "rasterio"]


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    processor = model[1] if model else platform.processor() or platform.machine()
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    return (
        f"{processor}, {os.cpu_count()} logical cores, {platform.system()}.\n"
        f"Python {platform.python_version()}, {versions}."
    )


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("filters", nargs="*", help="run only the cases whose name holds one of these")
    parser.add_argument("--quick", action="store_true", help="small inputs, to see that everything runs")
    options = parser.parse_args()
    cases = [case for case in CASES if any(word in case.name for word in options.filters or [""])]
    if not cases:
        parser.error(f"no case matches; choose from {', '.join(case.name for case in CASES)}")

    print(machine())
    if options.quick:
        print("Quick run: the inputs are too small for the ratios to mean much.")
    for kind, group in groupby(cases, type):
        print(f"\n{kind.TITLE}\n")
        print_row("Case", *kind.COLUMNS)
        print_row(*["---"] * (1 + len(kind.COLUMNS)))
        for case in group:
            print_row(case.name, *case.run(options.quick))


if __name__ == "__main__":
    main()
