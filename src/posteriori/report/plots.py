"""Plots that take and return Matplotlib axes. This is `posteriori.plots`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from posteriori.assessment.summarizing import errors_of
from posteriori.errors import InputError
from posteriori.report.axes import DASHES, GREY, INK, framed, legend, line_key, plain, stroke
from posteriori.report.boundaries import draw_densities  # noqa: F401
from posteriori.report.maps import draw_confidence, draw_map, draw_scene  # noqa: F401

MOST_WRITTEN, MOST_NAMED, MOST_FEATURES = 10, 40, 12


def draw_confusion(ax: Axes, result: dict[str, Any]) -> Axes:
    """True classes in rows and decisions in columns, shaded by their share of the row.

    Parameters
    ----------
    ax : Axes
        Where to draw.
    result : dict
        What `assess` returns.

    Examples
    --------
    >>> import posteriori as po
    >>> from matplotlib.figure import Figure
    >>> model = po.Model.given(po.Gaussian.given(means=[0, 2], covariances=[1, 1]))
    >>> result = po.assess(*model.sample(200, seed=0), model=model)
    >>> po.plots.draw_confusion(Figure().subplots(), result).get_xlabel()
    'Decided'
    """
    others = result.get("decisions", [])
    counts = np.column_stack([result["confusion"], *(each["counts"] for each in others)])
    names = [plain(each["name"]) for each in result["classes"] + others]
    shares, size = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), len(counts)
    ax.imshow(shares, "Blues", vmin=0, vmax=1, interpolation="none", aspect="auto")
    small = {"fontsize": 11 if size <= 5 else 7 if size <= 30 else 6}
    if size <= MOST_NAMED:
        slanted = len(names) * max(map(len, names)) > 36
        slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        if slanted and size > MOST_WRITTEN:  # slanted names would overlap
            slant = {"rotation": 90}
        ax.set_xticks(range(len(names)), names, **small, **slant)  # type: ignore[arg-type]
        ax.set_yticks(range(size), names[:size], **small)  # type: ignore[arg-type]
    for (row, column), count in np.ndenumerate(counts) if size <= MOST_WRITTEN else ():
        color = "white" if shares[row, column] > 0.55 else INK if count else GREY
        text = f"{count:,}" if count < 1e5 or size <= 3 else f"{count / 1e3:,.0f}k"
        ax.text(column, row, text, color=color, ha="center", va="center", fontsize=small["fontsize"])
    ax.set(xlabel="Decided", ylabel="True")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return ax


def draw_signatures(ax: Axes, record: dict[str, Any]) -> Axes:
    """Each class's mean and deviation: across the bands, or in a table's most telling features.

    Parameters
    ----------
    ax : Axes
        Where to draw.
    record : dict
        What `inspect` returns.

    Examples
    --------
    >>> import posteriori as po
    >>> from matplotlib.figure import Figure
    >>> model = po.Model.given(po.Gaussian.given(means=[0, 2], covariances=[1, 1]))
    >>> ax = po.plots.draw_signatures(Figure().subplots(), po.inspect(model))
    """
    if "signatures" not in record:
        raise InputError("The model has no signatures. They need training data with columns of numbers.")
    classes, names = record["signatures"]["classes"], [plain(n) for n in record["signatures"]["features"]]
    means, spreads = (np.array([each[key] for each in classes]) for key in ("means", "deviations"))
    if record.get("row") == "pixel" and (bands := min(record["bands"], len(names))) > 1:
        for k, each in enumerate(classes):
            mean, spread, color = means[k, :bands], spreads[k, :bands], stroke(each["color"])
            ax.fill_between(range(bands), mean - spread, mean + spread, color=color, alpha=0.16, linewidth=0)
            ax.plot(mean, DASHES[k % len(DASHES)], color=color, linewidth=2)
        step = -(-bands * (max(map(len, names[:bands])) + 2) // 44)
        ax.set_xticks(range(0, bands, step), names[:bands:step])
        keys = [line_key(stroke(each["color"]), k) for k, each in enumerate(classes)]
        framed(ax, "Band", "Mean ± deviation")
    else:
        # Columns have units of their own, so each is put on the scale of its overall spread.
        scale = np.sqrt(means.var(axis=0) + (spreads**2).mean(axis=0))
        means, spreads = np.array([means - means.mean(axis=0), spreads]) / np.where(scale > 0, scale, 1)
        shown, keys = np.argsort(-means.var(axis=0), kind="stable")[:MOST_FEATURES], []
        for k, each in enumerate(classes):
            places = np.arange(len(shown)) + 0.6 * ((k + 0.5) / len(classes) - 0.5)
            mean, spread, color = means[k, shown], spreads[k, shown], stroke(each["color"])
            ax.hlines(places, mean - spread, mean + spread, color)
            keys += ax.plot(mean, places, "os^Dv"[k % 5], color=color, markersize=5)
        ax.set_yticks(range(len(shown)), [names[j] for j in shown], fontsize=9)
        ax.set_ylim(len(shown) - 0.5, -0.5)
        framed(ax, "Standardised mean ± deviation", "")
    legend(ax, keys, [plain(each["name"]) for each in classes])
    return ax


def draw_roc(ax: Axes, result: dict[str, Any]) -> Axes:
    """The ROC of the positive class, or of each against the rest, with a dot at the decisions made.

    Parameters
    ----------
    ax : Axes
        Where to draw.
    result : dict
        What `assess` returns.

    Examples
    --------
    >>> import posteriori as po
    >>> from matplotlib.figure import Figure
    >>> model = po.Model.given(po.Gaussian.given(means=[0, 2], covariances=[1, 1]))
    >>> result = po.assess(*model.sample(200, seed=0), model=model)
    >>> po.plots.draw_roc(Figure().subplots(), result).get_xlabel()
    'False alarms'
    """
    classes, keys, labels = result["classes"], [], []
    shown = [result["positive"]] if "positive" in result else range(len(classes))
    if not (shown := [k for k in shown if classes[k].get("curve")]):
        raise InputError("A ROC needs probabilities, and cases both of a class and of the rest.")
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.6)
    for place, k in enumerate(shown):
        curve, color, dashes = classes[k]["curve"], stroke(classes[k]["color"]), DASHES[place % len(DASHES)]
        x, y = [0, *curve["false_alarm"]], [0, *curve["detection"]]
        keys += ax.plot(x, y, dashes, color=color, linewidth=2)
        ax.plot(*operating_point(result, k), "o", color=color, markeredgecolor=INK, markersize=7, zorder=3)
        labels.append(f"{plain(classes[k]['name'])}, area {classes[k]['auc']:.3f}")
    legend(ax, keys, labels, loc="lower right", fontsize=9 if len(shown) <= 8 else 7)
    return _of_shares(ax, "False alarms", "Detections")


def draw_reliability(ax: Axes, result: dict[str, Any]) -> Axes:
    """How often the likeliest class was right, against its posterior. Larger dots hold more cases.

    Parameters
    ----------
    ax : Axes
        Where to draw.
    result : dict
        What `assess` returns.

    Examples
    --------
    >>> import posteriori as po
    >>> from matplotlib.figure import Figure
    >>> model = po.Model.given(po.Gaussian.given(means=[0, 2], covariances=[1, 1]))
    >>> result = po.assess(*model.sample(200, seed=0), model=model)
    >>> po.plots.draw_reliability(Figure().subplots(), result).get_xlabel()
    'Largest posterior'
    """
    if "reliability" not in result:
        raise InputError("A reliability curve needs probabilities, and this result has none.")
    stated, seen, shares = (np.array(result["reliability"][k]) for k in ("confidence", "accuracy", "share"))
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.6)
    ax.plot(stated, seen, color="#0072b2")
    ax.scatter(stated, seen, 14 + 220 * shares, "#0072b2", edgecolors="white", zorder=3, clip_on=False)
    return _of_shares(ax, "Largest posterior", "Right")


def operating_point(result: dict[str, Any], k: int) -> tuple[float, float]:
    """The rates of false alarms and of detections of one class against the rest."""
    errors = errors_of(result, k)
    return errors["false_alarm_rate"] or 0, 1 - (errors["miss_rate"] or 0)


def _of_shares(ax: Axes, x: str, y: str) -> Axes:
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    return framed(ax, x, y)


__all__ = [name for name in dir() if name.startswith("draw_")]
