"""The categories of a table's columns of text."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from posteriori.data.labels.codes import SHORT, case_matters, with_gaps_joined
from posteriori.errors import listing
from posteriori.io.table.cells import Batch
from posteriori.io.table.dates import PARTIAL
from posteriori.io.table.profiles import FEW_VALUES, Profile
from posteriori.io.table.table import Table
from posteriori.io.table.text import NA
from posteriori.model import canonical

MOST_LEVELS = 1000
MOST_SPELLINGS = 4 * MOST_LEVELS


def find_spellings(table: Table, columns: Sequence[str]) -> dict[str, list[str]]:
    """The different cells of some columns, as they first occur. Collecting stops once there are far too many."""
    found = {column: Counter[str | None]() for column in columns}
    for batch in table.batches() if columns else ():
        for column, counts in found.items():
            if len(counts) <= MOST_SPELLINGS:
                counts.update(batch.counts(column))
    return {column: list(filter(None, with_gaps_joined(counts))) for column, counts in found.items()}


def levels_of(spellings: Sequence[str], by_case: bool = False) -> tuple[str, ...]:
    """The categories in alphabetical order, each as first spelt."""
    by_case = by_case or case_matters(spellings)
    levels: dict[str, str] = {}
    for cell in spellings:
        levels.setdefault(cell if by_case else canonical(cell), cell)
    return tuple(sorted(levels.values(), key=lambda level: (canonical(level), level)))


def case_tells_the_class(batch: Batch, column: str, spellings: Sequence[str], y: np.ndarray) -> bool:
    """Whether short codes that differ only in case, such as B and b, have other classes far beyond chance."""
    keys, folded = np.unique(list(map(canonical, spellings)), return_inverse=True)
    if len(keys) == len(spellings) or max(map(len, keys)) > SHORT or len(keys) > MOST_LEVELS:
        return False
    places = batch.positions(column, {cell: k for k, cell in enumerate(spellings)})
    known = ~(np.isnan(places) | np.isnan(y))
    counts = np.zeros((len(spellings), int(y[known].max(initial=0)) + 1))
    np.add.at(counts, (places[known].astype(int), y[known].astype(int)), 1)
    chi_squared, freedom = 0.0, 0
    for key in np.flatnonzero(np.bincount(folded) > 1):
        own = counts[folded == key]
        if (own := own[own.any(axis=1)][:, own.any(axis=0)]).size:
            expected = np.outer(own.sum(axis=1), own.sum(axis=0)) / own.sum()
            chi_squared += ((own - expected) ** 2 / np.maximum(expected, 5)).sum()
            freedom += (own.shape[0] - 1) * (own.shape[1] - 1)
    return bool(chi_squared > 2 * freedom + 20)  # which chance exceeds in under one table in 100,000


def notes_on_levels(name: str, levels: Sequence[str], spellings: Sequence[str]) -> list[str]:
    notes = [
        f"In '{name}', {code} is a category. Empty its cells if it means missing."
        for code in NA
        if code in levels
    ]
    if merged := [cell for cell in spellings if cell not in levels]:
        notes.append(f"In '{name}', case does not matter, so {listing(merged, 4)} joined another spelling.")
    return notes


def doubts_on_levels(name: str, levels: Sequence[str], profile: Profile) -> list[str]:
    """A warning, if categories may have been meant as numbers or dates."""
    numeric = profile.variety.total() - profile.variety["word"] - profile.variety["truth"]
    counting = sum(level.lstrip("-+<>~≈ ")[:1].isdigit() for level in levels)
    if not (
        all(map(PARTIAL.fullmatch, levels))
        or 2 * numeric >= profile.variety.total() > 0
        or (profile.variety and 2 * counting > len(levels) > FEW_VALUES)
    ):
        return []
    return [
        f"'{name}' is used as {len(levels):,} categories, such as {listing(levels, 4)}. If they are measurements, "
        "write each as one number in one unit, and leave the gaps empty. If dates, write them as 2024-01-31."
    ]
