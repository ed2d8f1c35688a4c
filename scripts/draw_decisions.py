"""Run the two stories of docs/decisions.md, print their figures and draw docs/images/decisions.png."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from matplotlib.figure import Figure

import posteriori as po

STORIES = [
    ("Target detection", "echo", ["clutter", "target"], "false_alarm"),
    ("Cancer screen", "marker", ["healthy", "tumour"], "miss"),
]
COLORS = "#0072b2", "#d55e00"


def draw(axes, folder, title, feature, names, error):
    y = np.arange(6000) % 2
    values = np.random.default_rng(0).normal(2.5 * y)
    pl.DataFrame({feature: values, "class": np.array(names)[y]}).write_csv(folder / "cases.csv")
    model = po.train(
        folder / "cases.csv", target="class", method="pooled", positive=names[1], **{error: 0.05}
    )

    x = np.linspace(-3.5, 6, 4000)
    called, cap = model.predict(x[:, None]) == names[1], model.rule.threshold
    densities = np.exp(model.scorer.scores(x[:, None]))
    for k, (kind, wrong) in enumerate([("false_alarm", called), ("miss", ~called)]):
        rate, role, alpha = (cap.rate, "capped", 0.7) if kind == error else (cap.price, "the price", 0.2)
        label = f"{kind.replace('_', '-')} rate {rate:.1%} ({role})"
        axes.plot(x, densities[k], color=COLORS[k])
        axes.text(x[densities[k].argmax()], 0.415, names[k], color=COLORS[k], ha="center")
        axes.fill_between(x, densities[k], where=wrong, color=COLORS[k], alpha=alpha, lw=0, label=label)
        print(f"{title}: {label}")
    cut = x[called.argmax()]
    axes.vlines(cut, 0, 0.4, color="black", linestyle="--", label=f"threshold, {cut:.2f}")
    print(f"{title}: threshold {cut:.2f}, from {cap.units} rows")
    axes.set(title=title, xlabel=feature, ylabel="density", ylim=(0, 0.6))
    axes.legend(loc="upper left", frameon=False)
    axes.spines[["top", "right"]].set_visible(False)


if __name__ == "__main__":
    figure = Figure(figsize=(10, 4), layout="constrained")
    with TemporaryDirectory() as folder:
        for axes, story in zip(figure.subplots(1, 2), STORIES, strict=True):
            draw(axes, Path(folder), *story)
    figure.savefig(Path(__file__).parents[1] / "docs/images/decisions.png", dpi=110)
