"""What all plots share: users' names as plain text, legends, and a quiet frame."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.lines import Line2D

from posteriori.errors import printable

INK, GREY = "#1c2430", "#667080"
MOST_LETTERS, MOST_ENTRIES = 24, 16
# Lines differ in more than colour, for grey print and for colours that users chose.
DASHES: tuple[Any, ...] = ("-", "--", "-.", ":")


def plain(name: object) -> str:
    """Matplotlib would read what lies between dollar signs as a formula."""
    text = printable(name)
    return (text if len(text) <= MOST_LETTERS else text[: MOST_LETTERS - 1] + "…").replace("$", r"\$")


def stroke(color: str) -> str:
    """A colour that is fine for areas may be too pale for a line on white."""
    red, green, blue = to_rgb(color)
    factor = 0.68 / max(0.3 * red + 0.59 * green + 0.11 * blue, 0.68)
    return to_hex((factor * red, factor * green, factor * blue))


def line_key(color: str, place: int = 0) -> Line2D:
    return Line2D([], [], color=color, linewidth=2, linestyle=DASHES[place % len(DASHES)])


def legend(ax: Axes, handles: Sequence, labels: Sequence[str], **placing: Any) -> None:
    """Above the axes, unless placed elsewhere."""
    shown = list(labels[:MOST_ENTRIES])
    columns = max(1, min(4, 52 // (max(map(len, shown), default=0) + 7)))
    placing = placing or dict(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, borderaxespad=0.2)
    # Set afterwards, or a name that starts with an underscore would be left out.
    drawn = ax.legend(handles[:MOST_ENTRIES], ["-"] * len(shown), frameon=False, columnspacing=1, **placing)
    for text, label in zip(drawn.get_texts(), shown, strict=True):
        text.set_text(label)
    if len(labels) > MOST_ENTRIES:
        drawn.set_title(f"The first {MOST_ENTRIES} of {len(labels)}")


def framed(ax: Axes, x: str, y: str) -> Axes:
    ax.set(xlabel=x, ylabel=y)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY)
    return ax
