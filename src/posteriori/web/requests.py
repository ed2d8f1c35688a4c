"""Reading what the page sends. Nothing in it is trusted."""

import math
from typing import Any

import numpy as np
from flask import request
from werkzeug.exceptions import BadRequest

from posteriori.errors import InputError
from posteriori.web.controls import Controls

MOST_POINTS, FARTHEST = 10_000, 1e8


def field[Value](name: str, kind: type[Value]) -> Value:
    if (value := optional(name, kind)) is None:
        raise _bad(name)
    return value


def optional[Value](name: str, kind: type[Value]) -> Value | None:
    value: Any = _body().get(name)
    if kind is float and type(value) is int and abs(value) <= FARTHEST:
        value = float(value)
    if value is not None and (
        type(value) is not kind or (isinstance(value, float) and not math.isfinite(value))
    ):
        raise _bad(name)
    return value


def points() -> np.ndarray:
    """A row of x and y for each."""
    try:
        found = np.array(field("points", list), float)
    except TypeError, ValueError, OverflowError:
        raise _bad("points") from None
    if found.shape[1:] != (2,) or not (np.abs(found) <= FARTHEST).all():
        raise _bad("points")
    if len(found) > MOST_POINTS:
        raise InputError(f"A stroke takes up to {MOST_POINTS:,} points. Paint it in parts.")
    return found


def controls() -> Controls:
    try:
        return Controls(**field("controls", dict))
    except InputError:
        raise
    except TypeError, ValueError, LookupError, OverflowError:
        raise _bad("controls") from None


def below(number: int, count: int, name: str) -> int:
    if not 0 <= number < count:
        raise _bad(name)
    return number


def _body() -> dict[str, Any]:
    try:
        body = request.get_json()
    except BadRequest, RecursionError:
        body = None
    if not isinstance(body, dict):
        raise _bad("body")
    return body


def _bad(name: str) -> InputError:
    return InputError(f"The request has no usable '{name}'. Reload the page.")
