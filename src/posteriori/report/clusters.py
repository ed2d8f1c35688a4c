"""The clusters of a mixture, as plain text."""

from typing import Any

from posteriori.errors import counted, plural
from posteriori.report.layout import paragraph, percent, table

MEANS_WIDTH, LEAST_WIDTH = 76, 8  # in letters, of all the columns of means and of one


def describe_clusters(record: dict[str, Any]) -> list[str]:
    """Each cluster's share, its nearest neighbour and some of its means, from what `inspect` returns."""
    classes, row = record["classes"], record["row"]
    total = sum(each["rows"] for each in classes)
    names = [each["name"] for each in classes]
    columns = {"cluster": names, "share": [percent(each["rows"] / total) for each in classes]}
    lead = f"{counted(len(classes), 'cluster')} in {total:,} {plural(row)}."
    if pairs := record.get("separability"):
        nearest = dict[str, str]()
        for pair in reversed(pairs):  # the nearest pair comes first, and so is written last
            (a, b), distance = pair["classes"], pair["jeffries_matusita"]
            nearest |= {a: f"{b} ({distance:.2f})", b: f"{a} ({distance:.2f})"}
        columns["nearest"] = [nearest.get(name, "–") for name in names]
        lead += " Beside the nearest is its Jeffries-Matusita distance, from 0 for alike to 2 for apart."
    if signatures := record.get("signatures"):
        features = signatures["features"]
        means = {each["name"]: each["means"] for each in signatures["classes"]}
        room = max(MEANS_WIDTH // max(LEAST_WIDTH, *(len(name) + 4 for name in features)), 1)
        shown = range(0, len(features), -(-len(features) // room))
        for j in shown:
            heading = f"{features[j]} "  # apart from the other headings, whatever its name
            columns[heading] = [_mean(means[name][j]) if name in means else "–" for name in names]
        lead += " Then come the means" + ("." if len(shown) == len(features) else "; --json gives all.")
    return [paragraph(lead), table(columns)]


def _mean(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"
