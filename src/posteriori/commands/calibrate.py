"""Setting a model's rule on separate data."""

from collections.abc import Sequence
from dataclasses import replace

from posteriori.assessment.comparison import lacks_groups
from posteriori.atomic import PathName, check_outputs
from posteriori.commands.models import ready
from posteriori.commands.rules import RuleOptions
from posteriori.data.labelled import Labelled
from posteriori.data.labelling import label
from posteriori.data.opening import open_data
from posteriori.data.options import Bands, ClassNames, LabelOptions, ReadOptions, Source
from posteriori.decisions import Costs, NeymanPearson, Priors
from posteriori.engine.workers import start_workers
from posteriori.errors import InputError, listing, warn
from posteriori.io.raster import files_of
from posteriori.model import Model, ModelLike
from posteriori.report.rules import CALIBRATION
from posteriori.training import calibration


def calibrate(
    model: ModelLike,
    inputs: Source,
    labels: Source = None,
    *,
    output: PathName | None = None,
    priors: Priors | None = None,
    target: str | None = None,
    ignore: str | Sequence[str] | None = None,
    class_field: str | None = None,
    layer: str | None = None,
    group: Source = None,
    classes: ClassNames | None = None,
    unlabelled: float | str | None = None,
    positive: str | int | None = None,
    false_alarm: float | None = None,
    miss: float | None = None,
    control: str | None = None,
    delta: float | None = None,
    novelty: float | None = None,
    reject: float | None = None,
    costs: Costs | PathName | None = None,
    smooth: float | None = None,
    bands: Bands | None = None,
    mask: Source = None,
    nodata: float | None = None,
    resolution: float | None = None,
    keep_clouds: bool = False,
    missing: str | None = None,
    check_units: bool = True,
    encoder: PathName | None = None,
    overwrite: bool = False,
) -> Model:
    """Give a model a new rule, set on labels that it was not trained on. Nothing is refitted.

    A new cap, or costs, replace the model's cap and costs. Its other rules stay unless they are given anew,
    and a cap that stays gets a new threshold.

    Parameters
    ----------
    model : Model, path-like or estimator
        A model, its file, or any fitted scikit-learn classifier.
    inputs, labels : path-like, array or data frame
        The new data and their classes, as `train` takes them.
    output : path-like, optional
        The model file to write.
    priors : str, mapping or sequence, optional
        New priors, as `Model.with_priors` takes them.
    target, ignore, class_field, layer, group, classes, unlabelled : optional
        How the labels are read, as in `train`.
    positive, false_alarm, miss, control, delta, novelty, reject, costs : optional
        The rule, as in `train`.
    smooth : float, optional
        A new sigma with which to blur the posteriors, in pixels. 0 decides each pixel alone.
    bands, mask, nodata, resolution, keep_clouds : optional
        How the pixels are read, as in `train`.
    missing : {"nodata", "marginalize"}, optional
        As in `classify`.
    check_units : bool, default=True
        Whether to refuse input that lies mostly outside the training data, and warn of a smaller shift.
    encoder : str or path-like, optional
        Where the model's encoder is on this machine: its folder, or its id on Hugging Face to download it.
    overwrite : bool, default=False
        Whether to replace an output that exists.

    Returns
    -------
    Model
        Under a cap, `rule.threshold` has the threshold and its price.

    Examples
    --------
    >>> import numpy as np
    >>> import posteriori as po
    >>> model = po.Model.given(po.Gaussian.given(means=[0, 2], covariances=[1, 1]))
    >>> X, y = model.sample(1000, seed=0)
    >>> capped = po.calibrate(model, X, y, positive=1, miss=0.05)
    >>> capped.rule.threshold.rate <= 0.05
    True
    """
    source, model = model, ready(model, encoder)
    stated = RuleOptions(positive, false_alarm, miss, control, delta, novelty, reject, costs)
    rules = stated.rules(model.classes)
    if (old := model.rule.threshold) and positive is None and costs is None:
        # The cap stays, but its threshold must be set anew on the changed score.
        positive = model.classes.names[old.positive]
        false_alarm, miss = (None, old.cap) if old.error == "miss" else (old.cap, None)
        rules.append(NeymanPearson(positive, false_alarm, miss, old.control, old.delta))
    if not rules:
        raise InputError(
            "There is no rule to set. Give --positive and a rate to cap, --novelty, --reject or --costs. "
            "Priors and smoothing alone can be given to `classify`."
        )
    if positive is not None or costs is not None:
        model = replace(model, rule=replace(model.rule.without_costs, threshold=None))
    if priors is not None:
        model = model.with_priors(priors)
    if smooth is not None:
        model = model.with_smoothing(smooth)

    data = open_data(
        inputs,
        ReadOptions(bands, mask, nodata, resolution, keep_clouds, missing, check_units=check_units),
        model,
    )
    labelling = LabelOptions(labels, target, ignore, class_field, layer, group, classes, unlabelled)
    data.check(**vars(labelling), smooth=smooth or None)
    check_outputs([output], overwrite, files_of([source, *data.sources(), labels, group, costs]))
    with start_workers() as workers:
        labelled = label(data, labelling, workers, remember=True).under(model.context)
        if positive is not None and group is None and lacks_groups(model, labelled):
            raise InputError("The model was trained on groups, and a cap must count them too. Give --group.")
        _check_labels(model, labelled)
        model = calibration.calibrate(model, labelled, rules)
    for message in labelled.summary["warnings"]:
        warn(message)
    notes = [note for note in model.summary.get("notes", []) if not note.startswith(CALIBRATION)]
    notes += [CALIBRATION + note for note in labelled.summary["notes"]]
    model = replace(model, summary=model.summary | {"notes": notes})
    if output is not None:
        model.save(output, overwrite=overwrite)
    return model


def _check_labels(model: Model, labelled: Labelled) -> None:
    if others := labelled.classes.names[len(model.classes) :]:
        raise InputError(
            f"The labels have {listing(others)}, but the model knows only {listing(model.classes.names)}. "
            "Leave those labels out, or give them the model's names with --classes."
        )
    if labelled.fingerprints.overlap(model.summary.get("fingerprints", "")):
        raise InputError(
            "The model was trained on these labels, or on many of them, so a rule set on them would not hold. "
            "Give separate labels, or give the rule to `train`, which holds some out itself."
        )
