"""Noticing input that is unlike what a model was trained on, before it is mapped as one class.

New cover is unlike the training data too, but it leaves the rest of a scene familiar. A shift moves every pixel,
and taking it out again brings them back.
"""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from posteriori.densities.blend import BlendScorer
from posteriori.densities.gaps import flag_gaps
from posteriori.errors import InputError, listing, plural
from posteriori.model import Features, Model
from posteriori.model.domain import Domain
from posteriori.spatial import Block
from posteriori.spatial.normalize import normalized

FIRST_LOOKS, LOOKS = 2, 24  # blocks that are looked at, and at most, if the first give cause
LOOK_ROWS, LOOK_VALUES = 1024, 100_000
FEW_ROWS, FEW_PIXELS = 10, 200  # too few to judge a table or a scene by
MOST_NAMED = 3
FACTOR = 6  # no change of season or sun moves values this far
TINT = 0.35  # in the log of a band's share of the brightness


class ShiftError(InputError):
    """The input lies mostly outside what the model was trained on."""


class Look(NamedTuple):
    """Some valid cases of a block as the scorer sees their bands, and the medians that they were divided by."""

    X: np.ndarray
    medians: np.ndarray | None = None


class Shift(NamedTuple):
    """`size` and `cause` are sentences. It is `grave` if most of the input is outside, and `units` if far outside."""

    size: str
    cause: str
    grave: bool = False
    units: bool = False


def look_at(block: Block) -> Look:
    count = int(np.clip(LOOK_VALUES // block.rows.shape[1], 32, LOOK_ROWS))
    places = np.arange(len(block.rows)) if block.valid is None else np.flatnonzero(block.valid)
    if len(places) > count:  # by the golden ratio, which keeps in step with no width of window
        places = places[(np.arange(count) * 0.6180339887 % 1 * len(places)).astype(int)]
    X = np.asarray(block.rows[places], float)
    if block.shape is not None:  # 0 or −9999 in every band is nodata that the file does not declare
        X = X[~((X[:, :1] == X).all(axis=1) & ((X[:, 0] <= 0) | (X[:, 0] == 65535)))]
    if block.medians is not None:
        X = normalized(Block(X, medians=block.medians)).rows
    return Look(X, block.medians)


def tint(medians: np.ndarray) -> np.ndarray:
    """A picture's colour, whatever its brightness."""
    return np.log((medians + 1) / (medians + 1).mean())


def check_shift(
    model: Model,
    looks: Iterable[Look],
    name: str,
    case: str,
    *,
    among_others: bool = False,
    gaps: bool = False,
) -> list[str]:
    """Warnings of a shift, or else a refusal. One image `among_others` is refused only for its units.

    Where `gaps` are expected, a band without values is no shift.
    """
    if model.domain is None:
        return []
    rest = (look for look in looks if len(look.X))
    seen = list(islice(rest, FIRST_LOOKS))
    if not seen or find_shift(model, seen, case, gaps) is None:
        return []
    if (shift := find_shift(model, seen + list(islice(rest, LOOKS - FIRST_LOOKS)), case, gaps)) is None:
        return []
    promise = " The cap on its error rate does not extend to shifted data." if model.rule.threshold else ""
    # A novelty floor is there to flag what is unlike the training data.
    if shift.units or (shift.grave and not (among_others or model.rule.floor)):
        remedy = "train on labels of it"
        if case == "pixel" and not model.context.normalize:
            remedy = "train again with --normalize, or on labels of it"
        raise ShiftError(
            f"'{name}' is unlike the model's training data. {shift.size} {shift.cause}{promise} Bring it to the "
            f"training data's units, or {remedy}. If the values are right, add --no-check-units."
        )
    return [f"'{name}' differs from the model's training data. {shift.size} {shift.cause}{promise}"]


def find_shift(model: Model, looks: Sequence[Look], case: str, gaps: bool = False) -> Shift | None:
    domain, names, X = model.domain, model.bands.names, np.vstack([look.X for look in looks])
    assert domain is not None
    # Dates have no other unit, and new rows are mostly later.
    numbers = np.where([bool(band.kind) for band in model.bands], np.nan, X) if case == "row" else X
    found = [
        _in_other_units(domain, names, numbers, case),
        _off_the_clouds(domain, names, looks) if len(X) >= FEW_PIXELS else None,
        _beyond_the_ranges(domain, names, numbers, case) if domain.centres is None else None,
        _nearly_nothing(domain, names, numbers) if case == "row" else None,
        _other_gaps(model, X),
        _no_known_words(model, X),
        None if gaps else _empty(domain, names, X),
        _tinted(domain, looks[0].medians),
        _at_other_times(domain, model.bands, X),
    ]
    return max(filter(None, found), key=lambda shift: (shift.units, shift.grave), default=None)


def _in_other_units(domain: Domain, names: list[str], X: np.ndarray, case: str) -> Shift | None:
    """Columns whose values lie a whole range beyond their range, or far nearer to zero than it."""
    scale, width = np.maximum(np.abs(domain.lows), np.abs(domain.highs)), domain.highs - domain.lows
    if case == "row":  # a later year is beyond the range, but in the same units
        width = np.maximum(width, scale / 4) * (width > 0)
    far, largest = _share_beyond(domain, X, width), np.nan_to_num(np.abs(X)).max(axis=0)
    small = (largest > 0) & (largest * FACTOR < np.maximum(domain.lows, -domain.highs))
    # A tile of open water is dark in some bands, but not in most.
    if case == "pixel" and (shrunk := _have_shrunk(domain, X)).mean() > 0.5:
        small |= shrunk
    far[small] = 1
    if case == "pixel" and far.max() <= 0.5:  # a part of a scene may be cloud, which is not so very bright
        far = _share_beyond(domain, X, FACTOR**2 * width)
    if far.max() <= 0.05:
        return None
    columns = np.argsort(-far, kind="stable")[: np.count_nonzero(far > far.max() / 2)]
    named = _named(domain, names, X, columns)
    size = f"In {far.max():.0%} of the {plural(case)}, values lie far outside its range: {named}."
    cause = "Likely it is in other units."
    if case == "pixel":
        cause = "Likely it is in other units: reflectance comes both as 0-1 and as 0-10,000."
    grave = bool(far.max() > 0.5 and len(X) >= FEW_ROWS)
    scaled = (_medians(np.abs(X[:, columns])) > FACTOR * scale[columns]) | small[columns]
    return Shift(size, cause, grave, units=grave and bool(scaled.sum() > len(names) / 2))


def _share_beyond(domain: Domain, X: np.ndarray, margins: np.ndarray, least: int = 1) -> np.ndarray:
    """Of each column's known values, or of `least` if they are fewer. Without a margin it is 0."""
    beyond = (domain.lows - margins > X) | (domain.highs + margins < X)
    return beyond.sum(axis=0) / np.maximum((~np.isnan(X)).sum(axis=0), least) * (margins > 0)


def _have_shrunk(domain: Domain, X: np.ndarray) -> np.ndarray:
    largest = np.nan_to_num(np.abs(X)).max(axis=0)
    return (largest > 0) & (largest * FACTOR**2 < np.abs(domain.medians)) & (len(X) >= FEW_ROWS)


def _nearly_nothing(domain: Domain, names: list[str], X: np.ndarray) -> Shift | None:
    """Such values may be inside the range, so the rows may merely be of one kind."""
    if not len(columns := np.flatnonzero(_have_shrunk(domain, X))):
        return None
    size = f"Values are much smaller than most were: {_named(domain, names, X, columns)}."
    return Shift(size, "Unless the rows are all of one kind, it is likely in other units.")


def _off_the_clouds(domain: Domain, names: list[str], looks: Sequence[Look]) -> Shift | None:
    some = [look.X[: max(4 * LOOK_ROWS // len(looks), 1)] for look in looks]
    X = np.vstack(some)
    outside = domain.outside(X)
    share = outside.mean()
    if share <= 0.2:
        return None
    medians = _medians(X)
    offsets = medians - domain.medians
    gains = domain.medians / np.where(medians == 0, np.inf, medians)
    shifted = min(domain.outside(X - offsets).mean(), domain.outside(X * gains).mean()) < share / 4
    if not shifted and share <= 0.6:
        return None
    parts = np.split(outside, np.cumsum([len(each) for each in some])[:-1])
    familiar = any(part.mean() < 0.2 for part in parts)
    moved = np.abs(offsets) / np.where(domain.highs > domain.lows, domain.highs - domain.lows, np.inf)
    columns = np.argsort(-moved, kind="stable")[: max(np.count_nonzero(moved > moved.max() / 2), 1)]
    size = f"{share:.0%} of the pixels are unlike any that it had: {_named(domain, names, X, columns)}."
    if shifted:
        cause = "All have moved together, as with an offset in the data, or another date, light or stain."
        return Shift(size, cause, bool(share > 0.5))
    beyond = ((domain.lows > X) | (domain.highs < X)).any(axis=1).mean()
    grave = bool(share > 0.8 and beyond > 0.5 and not familiar)
    return Shift(size, "Likely it shows something else, or is from another sensor.", grave)


def _beyond_the_ranges(domain: Domain, names: list[str], X: np.ndarray, case: str) -> Shift | None:
    beyond = _share_beyond(domain, X, (domain.highs - domain.lows) / 10, FEW_ROWS)
    if beyond.max() <= 0.25:
        return None
    columns = np.argsort(-beyond, kind="stable")[: np.count_nonzero(beyond > 0.25)]
    named = _named(domain, names, X, columns)
    size = f"In {beyond.max():.0%} of the {plural(case)}, values lie outside its range: {named}."
    return Shift(size, "Likely they were measured otherwise, or on another population.")


def _at_other_times(domain: Domain, features: Features, X: np.ndarray) -> Shift | None:
    if not any(feature.kind for feature in features):
        return None
    beyond = _share_beyond(domain, X, (domain.highs - domain.lows) / 10) * [
        bool(each.kind) for each in features
    ]
    if beyond.max() <= 0.25:
        return None
    j = int(beyond.argmax())
    first, last = features[j].decode(np.array([domain.lows[j], domain.highs[j]]))
    size = (
        f"In {beyond[j]:.0%} of the rows, '{features[j].name}' lies outside the span from {first} to {last}."
    )
    return Shift(
        size, "The model carries on the trend that it saw. If that may have ended, train without the column."
    )


def _empty(domain: Domain, names: list[str], X: np.ndarray) -> Shift | None:
    # Where training's share of gaps could not give so many in a row.
    empty = np.flatnonzero(np.isnan(X).all(axis=0) & (np.maximum(domain.missing, 0.25) ** len(X) < 1e-3))
    if not len(empty):
        return None
    size = f"It has no known value of {listing((names[j] for j in empty), MOST_NAMED)}."
    return Shift(size, "The decisions do without that. Check that it was exported.")


def _other_gaps(model: Model, X: np.ndarray) -> Shift | None:
    """Where a gap is evidence, it has to be about as common as it was."""
    assert model.domain is not None
    columns = list(model.scorer.gap_columns) if isinstance(model.scorer, BlendScorer) else []
    for j, now in zip(columns, flag_gaps(X, columns).mean(axis=1), strict=True):
        then = model.domain.missing[j]
        beyond_chance = abs(now - then) > 4 * np.sqrt(then * (1 - then) / len(X))
        if len(X) >= FEW_ROWS and beyond_chance and (now < then / 5 or 1 - now < (1 - then) / 5):
            size = f"'{model.bands[j].name}' is missing in {now:.0%} of the rows, in place of {then:.0%}."
            cause = "The model takes a gap there as evidence, which misleads if gaps were filled in or values lost."
            return Shift(size, cause)  # and no refusal, since the rows may have been picked for their gaps
    return None


def _no_known_words(model: Model, X: np.ndarray) -> Shift | None:
    assert model.domain is not None
    start = len(model.bands.plain)
    for name, words in model.bands.words.items():
        now, then = np.mean(~X[:, start : start + len(words)].any(axis=1)), model.domain.missing[start]
        if len(X) >= FEW_ROWS and now > then + 0.4:
            size = f"In {now:.0%} of the rows, '{name}' has no word that the model knows, in place of {then:.0%}."
            return Shift(size, "Likely it is empty, or in another language.", grave=bool(now > 0.9))
        start += len(words)
    return None


def _tinted(domain: Domain, medians: np.ndarray | None) -> Shift | None:
    """Normalising takes the colour out of a picture, and with it the plainest sign that it shows something else."""
    if domain.tints is None or medians is None or medians.min() < 0:
        return None
    excess = np.maximum(domain.tints[0] - tint(medians), tint(medians) - domain.tints[1]).max()
    if excess <= TINT:
        return None
    size = (
        f"Its colour is off that of every training image, by a factor of {np.exp(excess):.1f} in a channel."
    )
    return Shift(size, "Normalising makes up for the light, but not if it shows something else.")


def _medians(X: np.ndarray) -> np.ndarray:
    return np.ma.median(np.ma.masked_invalid(X), axis=0).filled(0)


def _named(domain: Domain, names: list[str], X: np.ndarray, columns: np.ndarray) -> str:
    def about(j: int) -> str:
        now, then = _medians(X[:, [j]])[0], domain.medians[j]
        if abs(now - then) > (domain.highs[j] - domain.lows[j]) / 100:
            return f"'{names[j]}' is around {now:,.4g} in place of {then:,.4g}"
        return f"'{names[j]}' reaches {np.nanmax(X[:, j]):,.4g} in place of {domain.highs[j]:,.4g}"

    more = f"; and {len(columns) - MOST_NAMED} more" if len(columns) > MOST_NAMED else ""
    return "; ".join(map(about, columns[:MOST_NAMED])) + more
