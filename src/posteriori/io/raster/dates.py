"""The dates in the names of files and bands."""

import re
from collections.abc import Sequence
from datetime import date
from functools import cache

DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_.]?)(0[1-9]|1[0-2])\2(0[1-9]|[12]\d|3[01])(?!\d)")
STEP = re.compile(r"(?<=[a-z0-9])[ _.-]t?(\d{1,3})$", re.IGNORECASE)  # as in ndvi_07
NEAR = 16  # days by which a date may differ from the one that it stands for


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


def pair_dates(theirs: Sequence[str], ours: Sequence[str], *, other_years: bool) -> dict[str, str]:
    """For those of some dates that are near one of ours, which one. They may first all move by whole years."""
    shifts = {int(b[:4]) - int(a[:4]) for a in theirs for b in ours} if other_years else {0}
    pairings = (_nearest(theirs, ours, years) for years in sorted(shifts, key=abs))
    return max(pairings, key=len, default={})


def _nearest(theirs: Sequence[str], ours: Sequence[str], years: int) -> dict[str, str]:
    pairs = dict[str, str]()
    near = [
        (apart, a, b) for a in theirs for b in ours if (apart := abs(_day(a, years) - _day(b, 0))) <= NEAR
    ]
    for _, their, our in sorted(near):
        if their not in pairs and our not in pairs.values():
            pairs[their] = our
    return pairs


def redated(name: str, pairs: dict[str, str]) -> str:
    return f"{without_date(name).strip()} {pairs[date_in(name)]}".strip() if date_in(name) in pairs else name


@cache
def _day(text: str, years: int) -> int:
    return date(int(text[:4]) + years, int(text[5:7]), 1).toordinal() + int(text[8:])
