"""A survey, and the areas estimated from it, as plain text."""

from typing import Any

from posteriori.errors import command_line, counted, printable
from posteriori.report.layout import area_format, paragraph, percent, table, with_interval


def describe_areas(record: dict[str, Any]) -> str:
    classes, unit = record["classes"], record["unit"]
    area = area_format([each["mapped_area"] for each in classes])
    columns = {
        "class": [each["name"] for each in classes],
        f"mapped, {unit}": [format(each["mapped_area"], area) for each in classes],
        f"estimated, {unit}": [with_interval(each["area"], area) for each in classes],
        "user's": [with_interval(each["users"]) for each in classes],
        "producer's": [with_interval(each["producers"]) for each in classes],
    }
    lead = (
        f"Weighted by area, the map is {with_interval(record['accuracy'])} right. "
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
        f"Then run:\n\n  posteriori assess MAP --labels {command_line(output)} --areas"
    )
