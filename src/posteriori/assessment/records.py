"""Results as plain JSON."""

from collections.abc import Iterable, Mapping
from typing import Any


def records(columns: Mapping[str, Iterable[object]]) -> list[dict[str, Any]]:
    """Some columns as a record for each row."""
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
