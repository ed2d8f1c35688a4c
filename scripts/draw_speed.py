"""Draw the chart of docs/speed.md from its own table."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"


def ratios():
    """The name, ratio and target of each in-memory case that is held against a peer."""
    section = (DOCS / "speed.md").read_text(encoding="utf-8").split("## In memory")[1].split("\n#")[0]
    for name, ratio, target in re.findall(
        r"^\| (\S+) \|.*\| ([\d.]+)× \| ([\d.]+)× \|$", section, re.MULTILINE
    ):
        if float(target) >= 3:
            yield name, float(ratio), float(target)


def main():
    names, found, targets = zip(*ratios(), strict=True)
    figure = Figure(figsize=(7.5, 5.5), dpi=110, layout="constrained")
    ax = figure.subplots()
    colors = [
        "#0072b2" if ratio >= target else "#d55e00" for ratio, target in zip(found, targets, strict=True)
    ]
    ax.barh(names, found, color=colors, height=0.65)
    ax.plot(targets, names, "|", color="black", markersize=13, markeredgewidth=2, label="target")
    for row, pair in enumerate(zip(found, targets, strict=True)):
        ax.annotate(f"{pair[0]:.3g}×", (max(pair), row), (6, 0), textcoords="offset points", va="center")
    ax.set(xscale="log", xlim=(1, 2 * max(found)), xlabel="Times as fast as the fastest peer, on one thread")
    ax.xaxis.set_major_formatter("{x:g}×")
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="lower right")
    figure.savefig(DOCS / "images" / "speed.png")


if __name__ == "__main__":
    main()
