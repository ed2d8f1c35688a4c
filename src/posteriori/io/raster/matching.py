"""Finding the bands that stand for a model's features."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from posteriori.errors import InputError, counted, listing
from posteriori.io.raster.bands import PLACE_NAME, SENSOR_NAME, Band, key, keys, whole_key
from posteriori.io.raster.dates import date_in, pair_dates, redated, step_of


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
    found: Sequence[Band | None]
    found = max((_by_name(bands, names, wanted) for names in _namings(bands)), key=_count)
    warning = ""
    if None in found and _count((moved := _on_other_dates(bands, wanted)).bands) > _count(found):
        found, warning = moved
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
    yield from zip(*(band.namings for band in bands), strict=True)


def _by_name(bands: Sequence[Band], names: Sequence[str], wanted: Sequence[str]) -> list[Band | None]:
    """A name that several bands could have is none's."""
    by_whole, by_key = defaultdict[str, list[Band]](list), defaultdict[str, list[Band]](list)
    for band, name in zip(bands, names, strict=True):
        by_whole[whole_key(name)].append(band)
        by_key[key(name)].append(band)
    found = [by_whole[whole_key(name)] or by_key[own] for name, own in zip(wanted, keys(wanted), strict=True)]
    return [each[0] if len(each) == 1 else None for each in found]


def _on_other_dates(bands: Sequence[Band], wanted: Sequence[str]) -> Match:
    theirs, ours = {band.date for band in bands} - {""}, set(map(date_in, wanted)) - {""}
    pairs = pair_dates(sorted(theirs), sorted(ours), other_years=True)
    pairs_or_none = dict.fromkeys(theirs, "unpaired") | pairs
    renamed = ([redated(name, pairs_or_none) for name in names] for names in _namings(bands))
    shown = listing(f"{their} as {our}" for their, our in sorted(pairs.items()) if their != our)
    found = max((_by_name(bands, names, wanted) for names in renamed), key=_count)
    return Match(found, f"The scene has other dates than the model, and takes {shown}.")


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
    series = len({band.date for band in bands}) > 1 and len(set(map(date_in, wanted))) > 1
    if len(bands) != len(wanted) or series or sensors or moved or len(named & expected) >= len(wanted) / 2:
        raise InputError(
            f"The model was trained on {counted(len(wanted), 'band')} ({listing(wanted)}), but the scene has "
            f"{len(bands)} ({listing(band.name for band in bands)}). Give the same bands, or list with "
            "--bands those that stand for the model's, in its order. Or is this the wrong model?"
        )
    pairs = ", ".join(
        f"'{band.name}' as '{name}'" for band, name in list(zip(bands, wanted, strict=True))[:12]
    )
    return Match(bands, f"The bands' names differ from the model's, so they are taken in order: {pairs}.")
