"""Measure the default and a random forest on public data, and print the tables as Markdown."""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np

from benchmarks.accuracy import images, scenes, tables

KINDS = {"tables": tables, "scenes": scenes, "images": images}


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("folder", type=Path, help="the public data, laid out as docs/accuracy.md says")
    parser.add_argument("kinds", nargs="*", choices=KINDS, help="by default, all three")
    parser.add_argument("--encoder", help="for images: train with this encoder, and leave out the forest")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for kind in options.kinds or KINDS:
        module, rows = KINDS[kind], []
        print()
        print_row(kind.capitalize(), *module.COLUMNS)
        print_row(*["---"] * (1 + len(module.COLUMNS)))
        for name, case in module.SETS.items():
            if not (path := options.folder / module.FOLDER / case.name).exists():
                print_row(name, f"there is no {path}")
                continue
            with tempfile.TemporaryDirectory() as scratch:
                more = {"encoder": options.encoder} if module is images else {}
                rows.append(module.measure(path, case, Path(scratch), **more))
            print_row(name, *map(format, rows[-1], module.COLUMNS.values(), strict=True))
        if rows:
            print_row("**Mean**", *map(format, np.mean(rows, axis=0), module.COLUMNS.values(), strict=True))


if __name__ == "__main__":
    main()
