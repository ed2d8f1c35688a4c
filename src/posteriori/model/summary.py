"""The record of training that a model carries. It is plain JSON, and has no part in any decision."""

import re
import typing
from typing import Any, NotRequired, TypedDict, cast

from posteriori.errors import InputError


class Trial(TypedDict):
    """The best settings of one family, as cross-validation saw them."""

    method: str
    accuracy: float
    brier: float
    chosen: bool


class Estimate(TypedDict):
    """A value with its 95% interval. None stands for what cannot be known."""

    value: float | None
    interval: list[float] | None


class Errors(TypedDict):
    """Of one class against the rest. As under a cap, a positive that gets no class is a miss."""

    positive: str
    positives: int
    misses: int
    miss_rate: float | None
    others: int
    false_alarms: int
    false_alarm_rate: float | None
    decided_otherwise: NotRequired[int]  # the misses that got a decision which is no class


class Decided(TypedDict):
    """How many cases got a decision that is no class."""

    name: str
    count: int


class HeldOut(TypedDict):
    """Results on units that took no part in the fit that judged them. Older files have only the first five."""

    accuracy: float
    baseline: float  # always naming the commonest class
    interval: list[float]  # 95%, counting the units
    units: int
    recalls: list[float | None]  # None for a class that could not be held out
    rule: NotRequired[dict]  # that they were measured under, as the model file writes it
    more_units: NotRequired[bool]  # than were counted
    count: NotRequired[int]  # of the cases that got a class
    decisions: NotRequired[list[Decided]]
    rejected: NotRequired[int]
    novel: NotRequired[int]
    nodata: NotRequired[int]
    kappa: NotRequired[Estimate]
    cost: NotRequired[Estimate]
    baseline_cost: NotRequired[float]  # of the best single decision for all
    brier: NotRequired[float]
    log_loss: NotRequired[float]
    sampled: NotRequired[bool]  # whether those two come from a sample of the cases
    errors: NotRequired[Errors]
    dice: NotRequired[float]  # of a single image under a cut-off


class Outlined(TypedDict):
    """As `Dice`, over the images that hold more than background."""

    mean: float
    baseline: float
    images: int


class Dice(TypedDict):
    """Over held-out images, each with its mean over the classes other than the background."""

    mean: float
    baseline: float  # calling every pixel positive
    worst: float
    worst_image: int  # its place from 1, in the order of the names. A name might identify a patient
    images: int
    each: NotRequired[list[float | None]]  # in that order, with None for an image that was not held out
    outlined: NotRequired[Outlined]  # where some images are all background


class Likeness(TypedDict):
    """How alike the cases of a training group are, which decides how a cap is best set."""

    correlation: float  # of two scores of one group and class
    size: float  # of the median group


class Signatures(TypedDict):
    """Each class as a textbook Gaussian of the training rows."""

    columns: list[int]  # the features that are numbers
    means: list[list[float]]
    deviations: list[list[float]]
    bhattacharyya: list[list[float]]


class Summary(TypedDict, total=False):
    method: str  # as asked for
    chosen: str
    target: str  # the column of a table that held the classes
    group: str  # and the one that held the groups
    priors: str  # why the priors are what they are
    row: str  # "pixel" or "row"
    unit: str  # what was held out whole: "polygon", "image" and so on
    rows: list[int]  # for each class
    units: list[int]
    source_bands: int  # how many bands the training scene had, used or not
    folded: bool  # whether the planes of a stack were among those. Older files do not say
    fingerprints: str  # hashes by which labels used in training can be recognised
    trials: list[Trial]
    held_out: HeldOut
    dice: Dice
    likeness: Likeness
    signatures: Signatures
    notes: list[str]  # what was left out or repaired
    warnings: list[str]


def check_summary(record: Any, classes: int, features: int) -> Summary:
    if not (_conforms(record, Summary) and _fits(record, classes, features)):
        raise InputError("Its training summary is malformed.")
    return cast(Summary, record)


def _fits(summary: Any, classes: int, features: int) -> bool:
    lengths = {"rows": classes, "units": classes}
    held_out = summary.get("held_out")
    sound = not held_out or (len(held_out["recalls"]), len(held_out["interval"])) == (classes, 2)
    estimates = [held_out[key] for key in ("kappa", "cost") if key in (held_out or ())]
    sound &= all(each["interval"] is None or len(each["interval"]) == 2 for each in estimates)
    sound &= bool(re.fullmatch("([0-9a-f]{1,12}( |$))*", summary.get("fingerprints", "")))
    if likeness := summary.get("likeness"):
        sound &= 0 <= likeness["correlation"] <= 1 and likeness["size"] >= 1
    if found := summary.get("signatures"):
        count = len(found["columns"])
        widths = {"means": count, "deviations": count, "bhattacharyya": classes}
        sound &= all([*map(len, found[key])] == [width] * classes for key, width in widths.items())
        sound &= all(0 <= column < features for column in found["columns"])
    return sound and all(len(summary[key]) == length for key, length in lengths.items() if key in summary)


def _conforms(value: Any, kind: Any) -> bool:
    if typing.is_typeddict(kind):
        fields = typing.get_type_hints(kind)
        known = isinstance(value, dict) and kind.__required_keys__ <= value.keys() <= fields.keys()
        return known and all(_conforms(member, fields[key]) for key, member in value.items())
    if typing.get_origin(kind) is list:
        return isinstance(value, list) and all(_conforms(each, *typing.get_args(kind)) for each in value)
    if options := typing.get_args(kind):
        return any(_conforms(value, option) for option in options)
    if kind in (int, float):
        return isinstance(value, kind | int) and abs(value) < 1e300
    return isinstance(value, kind)
