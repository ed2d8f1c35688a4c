"""What `classify` did, as plain text."""

from pathlib import Path
from typing import Any

from posteriori.errors import counted, plural, printable
from posteriori.report.layout import area_format, percent, table, with_interval


def describe_result(result: dict[str, Any]) -> str:
    """What `classify` did."""
    if "images" in result:
        return _describe_folder(result)
    classes = _outcomes(result)
    columns = {
        "id": [each["id"] for each in classes],
        "class": [each["name"] for each in classes],
        plural(result["row"]): [f"{each['count']:,}" for each in classes],
        "share": _shares(result),
    }
    if result["row"] == "row":  # a table holds the names
        del columns["id"]
    if "area_unit" in result:
        columns["area, summed over planes" if "planes" in result else "area"] = _areas(result)
    nodata = f" {counted(result['nodata'], 'pixel')} had no data." if result["nodata"] else ""
    parts = [
        *(_priors(result["priors"]) if "priors" in result else ()),
        table(columns, left=1 + ("id" in columns)),
    ]
    return "\n\n".join([*parts, f"Wrote {printable(result['output'])}.{nodata}"])


def priors_in_words(priors: dict[str, Any]) -> str:
    shares = ", ".join(f"'{each['name']}' {with_interval(each)}" for each in priors["classes"])
    return f"The priors were estimated from {counted(priors['rows'], 'row')} as {shares}."


def _priors(priors: dict[str, Any]) -> list[str]:
    columns = {
        "class": [each["name"] for each in priors["classes"]],
        "model's prior": [percent(each["before"]) for each in priors["classes"]],
        "estimated (95% interval)": [with_interval(each) for each in priors["classes"]],
    }
    return [
        f"Priors, estimated from {counted(priors['rows'], 'row')}:",
        table(columns),
        "Decisions with those priors:",
    ]


def _describe_folder(result: dict[str, Any]) -> str:
    """A row for each image, with each class's share and, where it is known, area."""
    images, parts = result["images"], []
    if images:
        cells = list(map(_cells, images))
        names = [each["name"] for each in _outcomes(images[0])]
        columns = {"": [Path(each["image"]).name for each in images]}
        parts.append(table(columns | {name: [row[k] for row in cells] for k, name in enumerate(names)}))
    if any("planes" in each and "area_unit" in each for each in images):
        parts.append("The areas of a stack are summed over its planes.")
    if skipped := result.get("skipped"):
        parts.append(f"Skipped {counted(len(skipped), 'finished image')}.")
    if failed := result["failed"]:
        parts.append("\n".join(printable(f"Failed: {Path(f['image']).name}: {f['error']}") for f in failed))
    return "\n\n".join([*parts, f"Wrote {counted(len(images), 'map')} to {printable(result['output'])}."])


def _cells(result: dict[str, Any]) -> list[str]:
    if "area_unit" not in result:
        return _shares(result)
    return [f"{share} ({area})" for share, area in zip(_shares(result), _areas(result), strict=True)]


def _outcomes(result: dict[str, Any]) -> list[dict[str, Any]]:
    others = [key for key in ("rejected", "novel") if key in result]
    return (
        result["classes"]
        + result.get("decisions", [])
        + [
            {"id": "", "name": f"({key})", "count": result[key], "area": result.get(f"{key}_area")}
            for key in others
        ]
    )


def _shares(result: dict[str, Any]) -> list[str]:
    counts = [each["count"] for each in _outcomes(result)]
    return [percent(count / (sum(counts) or 1)) for count in counts]


def _areas(result: dict[str, Any]) -> list[str]:
    areas, unit = [each["area"] for each in _outcomes(result)], result["area_unit"]
    if unit == "µm²" and sum(areas) >= 1e6:
        areas, unit = [area / 1e6 for area in areas], "mm²"
    return [f"{area:{area_format(areas)}} {unit}" for area in areas]
