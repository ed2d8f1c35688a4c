"""A survey, and the areas estimated from it, as plain text."""

import shlex
from typing import Any

from posteriori.errors import counted, printable
from posteriori.report.layout import area_format, paragraph, percent, table


def describe_areas(record: dict[str, Any]) -> str:
    classes, unit = record["classes"], record["unit"]
    area = area_format([each["mapped_area"] for each in classes])
    columns = {
        "class": [each["name"] for each in classes],
        f"mapped, {unit}": [format(each["mapped_area"], area) for each in classes],
        f"estimated, {unit}": [_estimate(each["area"], area) for each in classes],
        "user's": [_estimate(each["users"], ".1%") for each in classes],
        "producer's": [_estimate(each["producers"], ".1%") for each in classes],
    }
    lead = (
        f"Weighted by area, the map is {_estimate(record['accuracy'], '.1%')} right. "
        f"The estimates are from {counted(record['points'], 'reference point')}, with 95% intervals."
    )
    notes = "\n".join(paragraph(note, "- ") for note in record["notes"])
    return "\n\n".join([paragraph(lead), table(columns), notes])


def describe_survey(record: dict[str, Any]) -> str:
    strata = record["strata"]
    areas = [each["area"] for each in strata]
    columns = {
        "id": [each["id"] for each in strata],
        "class": [each["name"] for each in strata],
        f"mapped, {record['unit']}": [format(area, area_format(areas)) for area in areas],
        "share": [percent(area / sum(areas)) for area in areas],
        "points": [f"{each['points']:,}" for each in strata],
    }
    output = printable(record["output"])
    return (
        f"{table(columns, left=2)}\n\nWrote {counted(record['points'], 'point')} to {output}. "
        "Without looking at the map, fill in the field 'class' of each\nwith its true class, all by name or all by id. "
        f"Then run:\n\n  posteriori assess MAP --labels {shlex.quote(output)} --areas"
    )


def _estimate(measure: dict[str, Any], form: str) -> str:
    if measure["value"] is None:
        return "–"
    low, high = (format(end, form).removesuffix("%") for end in measure["interval"])
    return f"{measure['value']:{form}} ({low}–{high})"
