"""Which spellings in a column of categories or classes mean different things."""

import re
from collections import Counter
from collections.abc import Iterable

from posteriori.model import canonical

GENOTYPE = re.compile(r"(?i)(([a-z])/?\2 ?)+")  # as AA, Aa or AaBb
REGIONS = {"AMER", "APAC", "APJ", "ASIA", "EMEA", "LATAM", "MEA", "MENA", "ROW"}
SHORT = 3  # letters, of a code
MANY_LETTERS = 5  # more than M and F, or the grades A to D


def case_matters(cells: Iterable[str]) -> bool:
    """Whether cells that differ only in case are different codes, rather than one word typed in two ways."""
    spellings = {" ".join(cell.split()) for cell in cells}
    counts = Counter(map(canonical, spellings))
    if not (alike := [key for key, count in counts.items() if count > 1]):
        return False
    mixed = any(not (each.isupper() or each.islower()) for each in spellings)
    genotypes = mixed and all(map(GENOTYPE.fullmatch, counts))
    alphabet = sum(len(key) == 1 for key in alike) >= MANY_LETTERS
    nothing_else = len(counts) == 1 and len(alike[0]) <= SHORT
    return genotypes or alphabet or nothing_else


def with_gaps_joined(counts: Counter[str | None]) -> Counter[str | None]:
    """The counts, with NA as a gap unless it is a code like the others: North America beside EU, sodium beside Ca."""
    others = [cell for cell in counts if cell and cell not in ("NA", "Na")]
    codes = {
        "NA": all(re.fullmatch("[A-Z]{2}", cell) for cell in others) or not REGIONS.isdisjoint(others),
        "Na": all(re.fullmatch("[A-Z][a-z]?", cell) for cell in others) and "No" not in others,
    }
    joined = Counter[str | None]()
    for cell, count in counts.items():
        is_gap = cell in codes and not (others and codes[cell])
        joined[None if is_gap else cell] += count
    return joined
