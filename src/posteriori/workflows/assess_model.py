"""Counting what a model makes of labelled pixels or rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from posteriori.errors import InputError
from posteriori.io.formats import is_url
from posteriori.model import Model
from posteriori.model.classes import fold
from posteriori.training.fingerprints import Fingerprints
from posteriori.training.labelled import Labelled, Patch
from posteriori.workflows.assess_outcomes import Assessed, Question
from posteriori.workflows.sources import Source

TRAINED_ON = (
    "The model was trained on these labels, or on many of them, so these figures flatter it. "
    "Assess it on labels that it has not seen."
)


def name_ids(source: Source, model: Model) -> Model:
    """Text labels have no ids but those typed among them, so names for ids go to the model's instead.

    The source is left with the names that are its own.
    """
    if source.is_table:
        from posteriori.workflows.table_data import labelled_rows

        target = source.target or model.summary.get("target")
        true = labelled_rows(source.inputs[0], target, (), None, None, model.features).classes
    else:
        from posteriori.io.vectors import is_vector

        labels: Any = source.labels
        if not source.is_folder and (is_url(labels) or not is_vector(labels)):
            return model
        try:
            true = replace(source, classes=None).open(blocks=True).classes
        except InputError:  # it may need the names or the model; if not, the next reading says why
            return model
    if not true.text:
        return model
    names, own = {str(key): name for key, name in (source.names or {}).items()}, model.classes
    unnamed = {str(id_) for id_, name in zip(own.ids, own.names, strict=True) if name == str(id_)}
    own = own.renamed({key: name for key, name in names.items() if key in unnamed and not own.text})
    agreed, typed = set(zip(map(str, own.ids), own.names, strict=True)), set(map(fold, true.names))
    source.classes = {
        key: name for key, name in names.items() if fold(key) in typed and (key, name) not in agreed
    }
    return replace(model, classes=own)


def assess_model(source: Source, model: Model, question: Question) -> Assessed:
    data, rule = source.open(model, blocks=True), model.rule
    if question.costs is None:
        question = question._replace(costs=rule.costs)
    found = Assessed.start(model.classes, question, data.summary["row"], data.summary["unit"])
    if found.positive is None and rule.threshold:
        found.positive = rule.threshold.positive
    record = model.summary.get("fingerprints")
    # Training knows a label raster by its patches, so it is read once more without blocks.
    if record and Fingerprints(source.open(model) if found.unit == "block" else data).overlap(record):
        found.warnings.append(TRAINED_ON)
    if model.summary.get("unit") in ("group", "patient") and source.group is None:
        found.warnings.append(
            "The model was trained on groups. Without --group, the intervals may be too narrow."
        )

    dtype = None if model.scorer.kind == "discriminant" else np.float64
    for image, y, labels, groups, posteriors in _decided(data, model, dtype, question):
        name = source.images[image].name if source.images else None
        found.tally.add(y, labels, groups, None, posteriors, name)
    if data.lost is not None:
        found.tally.confusion[:, -1] += data.lost()
    found.notes += data.summary["notes"]
    found.warnings += data.summary["warnings"]
    return found


def _decided(data: Labelled, model: Model, dtype: type | None, question: Question) -> Iterator[Any]:
    """On a cluster, blocks are scored by the workers but read here, where the labels keep their record."""
    features, classes, threads = data.features, data.classes, question.threads

    def decide(part: Labelled, threads: int | None) -> Iterator[Any]:
        for image, rows, decision in part.decided_by_image(model, dtype, threads):
            yield image, rows.y, decision.labels, rows.groups, decision.probabilities

    def decide_block(block: Any) -> list[Any]:
        patches = (lambda _: [block]) if isinstance(block, Patch) else None
        return list(decide(Labelled(features, classes, lambda: [block], patches=patches), 1))

    if question.cluster is None:
        yield from decide(data, threads)
        return
    blocks: Any = data.grouped() if data.patches is None else data.patches(model.context)
    for decided in question.cluster.map(decide_block, blocks):
        yield from decided
