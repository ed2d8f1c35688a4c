"""Finding the bands that stand for a model's features."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from posteriori.errors import InputError, counted, listing
from posteriori.io.raster.bands import PLACE_NAME, SENSOR_NAME, Band, key, keys, whole_key
from posteriori.io.raster.dates import date_in, pair_dates, step_of, without_date


class Match(NamedTuple):
    """A band for each feature, or None where the scene lacks it, and what the user should know."""

    bands: Sequence[Band | None]
    warning: str = ""


def match_bands(bands: Sequence[Band], wanted: Sequence[str], *, same_stack: bool, gaps: bool) -> Match:
    """Bands go by name, then by a date of another year, and last by their order.

    `same_stack` says that the scene has as many bands as the training scene, so that places can be trusted.
    With `gaps` any named band may be absent. Without, only some whole dates of a time series may.
    """
    if any(map(PLACE_NAME.fullmatch, wanted)) and not same_stack:
        return _in_order(bands, wanted)
    found = max((_by_name(bands, names, wanted) for names in _namings(bands)), key=_count)
    warning = ""
    if not _count(found):
        found, warning = _in_another_year(bands, wanted)
    absent = [name for name, band in zip(wanted, found, strict=True) if band is None]
    if not absent:
        return Match(found, warning)
    if (
        _count(found)
        and not any(map(PLACE_NAME.fullmatch, wanted))
        and (gaps or _whole_dates(absent, wanted))
    ):
        lacking = f"The scene lacks {counted(len(absent), 'band')} of the model ({listing(absent)})."
        return Match(found, f"{warning} {lacking} It is classified by the others.".strip())
    return _in_order(bands, wanted)


def _count(found: Sequence[Band | None]) -> int:
    return sum(band is not None for band in found)


def _namings(bands: Sequence[Band]) -> Iterator[Sequence[str]]:
    yield [band.name for band in bands]
    yield from zip(*(band.aliases for band in bands), strict=True)


def _by_name(bands: Sequence[Band], names: Sequence[str], wanted: Sequence[str]) -> list[Band | None]:
    """A name that several bands could have is none's."""
    by_key = defaultdict[str, set[int]](set)
    for place, name in enumerate(names):
        for each in key(name), whole_key(name):
            by_key[each].add(place)
    places = [by_key[whole_key(name)] or by_key[own] for name, own in zip(wanted, keys(wanted), strict=True)]
    return [bands[min(each)] if len(each) == 1 else None for each in places]


def _in_another_year(bands: Sequence[Band], wanted: Sequence[str]) -> tuple[list[Band | None], str]:
    names = max(_namings(bands), key=lambda names: sum(map(bool, map(date_in, names))))
    theirs, ours = (sorted({date_in(name) for name in each} - {""}) for each in (names, wanted))
    pairs = pair_dates(theirs, ours)
    renamed = [
        f"{without_date(name)} {pairs[date_in(name)]}" if date_in(name) in pairs else name for name in names
    ]
    shown = listing(f"{their} as {our}" for their, our in sorted(pairs.items()))
    return _by_name(bands, renamed, wanted), f"The scene has other dates than the model, and takes {shown}."


def _whole_dates(absent: Sequence[str], wanted: Sequence[str]) -> bool:
    """Whether some names are all the bands of under half of the dates."""
    lost, steps = set(map(step_of, absent)), list(map(step_of, wanted))
    return "" not in lost and sum(step in lost for step in steps) == len(absent) < len(wanted) / 2


def _in_order(bands: Sequence[Band], wanted: Sequence[str]) -> Match:
    bands = [band for band in bands if band.number not in band.layer.spare]
    given, asked = keys([band.name for band in bands]), keys(wanted)
    named, expected = ({name for name in each if not PLACE_NAME.fullmatch(name)} for each in (given, asked))
    sensors = all(each and all(map(SENSOR_NAME.fullmatch, each)) for each in (named, expected))
    moved = any(a != b and a in expected for a, b in zip(given, asked, strict=False))
    # Names that partly agree, or that follow one convention and differ, show that these are other bands.
    if len(bands) != len(wanted) or sensors or moved or len(named & expected) >= len(wanted) / 2:
        raise InputError(
            f"The model was trained on {counted(len(wanted), 'band')} ({listing(wanted)}), but the scene has "
            f"{len(bands)} ({listing(band.name for band in bands)}). Give the same bands, or list with "
            "--bands those that stand for the model's, in its order. Or is this the wrong model?"
        )
    pairs = ", ".join(
        f"'{band.name}' as '{name}'" for band, name in list(zip(bands, wanted, strict=True))[:12]
    )
    return Match(bands, f"The bands' names differ from the model's, so they are taken in order: {pairs}.")
