"""The dates in the names of files and bands."""

import re
from collections.abc import Sequence
from datetime import date

DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_.]?)(0[1-9]|1[0-2])\2(0[1-9]|[12]\d|3[01])(?!\d)")
STEP = re.compile(r"(?<=[a-z0-9])[ _.-]t?(\d{1,3})$", re.IGNORECASE)  # as in ndvi_07
NEAR = 16  # days of the year by which a date may differ from the one that it stands for


def date_in(name: str) -> str:
    """The first date in a name, in ISO form, or nothing."""
    found = DATE.search(name)
    return "-".join(found.group(1, 3, 4)) if found else ""


def without_date(name: str) -> str:
    return DATE.sub("", name, count=1)


def step_of(name: str) -> str:
    """What places a band in a time series: a date, or a number after the name of its variable."""
    found = None if name.startswith("band ") else STEP.search(name)
    return date_in(name) or (found[1] if found else "")


def pair_dates(theirs: Sequence[str], ours: Sequence[str]) -> dict[str, str]:
    """For each of some rising dates, which of a model's it stands for: the nearest in the year, or else in order."""
    pairs = dict[str, str]()
    for apart, their, our in sorted((_days_apart(a, b), a, b) for a in theirs for b in ours):
        if apart <= NEAR and their not in pairs and our not in pairs.values():
            pairs[their] = our
    return dict(zip(theirs, ours, strict=True)) if len(pairs) < len(theirs) == len(ours) else pairs


def _days_apart(first: str, second: str) -> int:
    a, b = (date(2000, int(each[5:7]), 1).toordinal() + int(each[8:]) for each in (first, second))
    return min(abs(a - b), 366 - abs(a - b))
