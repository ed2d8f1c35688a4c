"""Draw the chart of docs/speed.md from its own table."""

from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"


def ratios():
    """The name, ratio and target of each in-memory case that is held against a peer."""
    for line in (DOCS / "speed.md").read_text().splitlines():
        cells = [cell.strip(" *") for cell in line.split("|")[1:-1]]
        if (
            len(cells) == 5
            and cells[3].endswith("×")
            and cells[4].endswith("×")
            and float(cells[4][:-1]) >= 3
        ):
            yield cells[0], float(cells[3][:-1]), float(cells[4][:-1])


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
