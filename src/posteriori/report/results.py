"""What `classify` did, as plain text."""

from typing import Any

from posteriori.errors import counted, plural
from posteriori.report.layout import percent, printable, table


def describe_result(result: dict[str, Any]) -> str:
    """What `classify` did."""
    others = [
        {"id": "", "name": f"({key})", "count": result[key]} for key in ("rejected", "novel") if key in result
    ]
    classes = result["classes"] + others
    total = sum(each["count"] for each in classes) or 1
    columns = {
        "id": [each["id"] for each in classes],
        "class": [each["name"] for each in classes],
        plural(result["row"]): [f"{each['count']:,}" for each in classes],
        "share": [percent(each["count"] / total) for each in classes],
    }
    nodata = f" {counted(result['nodata'], 'pixel')} had no data." * bool(result["nodata"])
    return f"{table(columns, left=2)}\n\nWrote {printable(result['output'])}.{nodata}"
