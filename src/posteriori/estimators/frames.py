"""pandas and Polars frames as rows of numbers, with columns matched by name."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from posteriori.errors import InputError, unknown
from posteriori.model import Feature, Features
from posteriori.model.classes import fold


def as_frame(X: Any) -> Any:
    """A Narwhals frame, or None for anything that is not a frame with named or text columns."""
    if not hasattr(X, "columns"):
        return None
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return None
    if all(isinstance(name, str) for name in frame.columns):
        return frame
    return nw.from_native(X.set_axis(Features.unnamed(len(frame.columns)).names, axis=1), eager_only=True)


def features_of(frame: Any, known: Features | None = None) -> Features:
    """Text and categorical columns get levels. New ones go after those `known`, whose positions hold."""
    features = []
    for feature in known or map(Feature, frame.columns):
        column = _column(frame, feature.name)
        if feature.levels is None and (known or _holds_numbers(column)):
            features.append(feature)
            continue
        levels = {fold(level): level for level in feature.levels or ()}
        for text in sorted(map(_text, column.drop_nulls().unique().to_list())):
            levels.setdefault(fold(text), text)
        features.append(Feature(feature.name, tuple(level for level in levels.values() if level)))
    return Features(features)


def encode(frame: Any, features: Features) -> np.ndarray:
    """Gaps and categories that training never saw become NaN."""
    if not features.named and frame.columns != features.names:
        if len(frame.columns) != len(features):
            raise InputError(
                f"X has {len(frame.columns)} features, but the model is expecting {len(features)}."
            )
        frame = frame.rename(dict(zip(frame.columns, features.names, strict=True)))
    X = np.empty((len(frame), len(features)), order="F")
    for target, feature in zip(X.T, features, strict=True):
        column = _column(frame, feature.name)
        if feature.levels is not None:
            positions = {fold(level): float(place) for place, level in enumerate(feature.levels)}
            seen = column.drop_nulls().unique().to_list()
            codes = [positions.get(fold(_text(value)), np.nan) for value in seen]
            column = (
                column.replace_strict(seen, codes, default=np.nan, return_dtype=nw.Float64)
                if seen
                else column
            )
        try:
            if column.null_count():  # pandas cannot cast its NA among objects
                target[:] = np.nan
                target[~column.is_null().to_numpy()] = column.drop_nulls().cast(nw.Float64).to_numpy()
            else:
                target[:] = column.cast(nw.Float64).to_numpy()
        except Exception:  # each library has its own
            raise InputError(
                f"The column '{feature.name}' held numbers in training, but now holds text."
            ) from None
    return X


def _column(frame: Any, name: str) -> Any:
    try:
        column = frame.get_column(name)
    except Exception:
        raise unknown("column", name, frame.columns, "the data") from None
    if column.dtype.is_temporal():
        raise InputError(
            f"The column '{column.name}' holds dates or times. Turn it into numbers, or leave it out."
        )
    return column


def _holds_numbers(column: Any) -> bool:
    if column.dtype.is_numeric() or column.dtype == nw.Boolean:
        return True
    if column.dtype in (nw.Categorical, nw.Enum):
        return False
    # Numbers that were read as text, as one stray word makes happen, must not turn into categories.
    values = column.drop_nulls().unique().to_list()
    words = [value for value in values if not _is_number(value)]
    if words and len(values) > 10 and len(words) < len(values) / 4:
        row = column.to_list().index(words[0])
        raise InputError(
            f"Row {row}, column '{column.name}' holds '{words[0]}' among numbers. Correct it or make it missing; "
            "if the values are categories, give the column a categorical type."
        )
    return not words


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def _text(value: Any) -> str:
    """A gap makes pandas hold the code 3 as 3.0, which is still the same category."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
