"""Writing the report: choosing what it shows besides the measures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from posteriori.assessment.explanation import model_record
from posteriori.assessment.maps import Maps
from posteriori.assessment.measures import with_names
from posteriori.atomic import Drafts, PathName
from posteriori.data.class_rasters import open_maps
from posteriori.data.dataset import Dataset, Labels, Part, image_names, image_numbers, part_to_show
from posteriori.data.labelled import Labelled
from posteriori.data.scenes import Scene
from posteriori.densities import Rows, Sample
from posteriori.model import Classes, Model
from posteriori.model.matching import match_classes
from posteriori.report.assessment import findings_of
from posteriori.report.boundaries import view_of
from posteriori.report.names import Names
from posteriori.report.page import render
from posteriori.report.pictures import gallery
from posteriori.report.previews import SIDE, SMALL_SIDE, Preview, finished, mapped, with_truth
from posteriori.report.verdict import WORST_IMAGES, Findings
from posteriori.training.training import Trained

MOST_IMAGES = 3  # that are shown where none has a score
MOST_ROWS, MOST_VALUES = 2000, 2_000_000  # of each class, and in all, for the densities
Scores = Mapping[int, float]  # the Dice of each image, by its number from 1


def training_page(trained: Trained, data: Dataset, labelled: Labelled, *, report_names: bool) -> str:
    """A page on a model, and on what was held out in its training."""
    model, held_out, unseen_by, _ = trained
    record, names = model_record(model), _names(data, labelled, model, report_names)
    result = with_names(held_out or {"classes": record["classes"]}, model.rule.decisions)
    labelled = _with_decisions(labelled, model)
    result = result | {"notes": record["notes"], "warnings": record["warnings"]}
    scores = _scores(result)
    previews = _model_previews(labelled, model, names, scores, lambda labels: unseen_by(_group_of(labels)))
    if len(previews) == 1:
        previews = [previews[0]._replace(suspects=result.get("suspects", ()))]
    shown, rows = gallery(previews, labelled.classes), _some_rows(labelled, model)
    return render(result, _named(Findings.of_model(record), scores, names), names, shown, model, rows)


def model_page(
    result: dict[str, Any], data: Dataset, labelled: Labelled, model: Model, *, report_names: bool
) -> str:
    """A page on what `assess` found of a model."""
    names, scores = _names(data, labelled, model, report_names), _scores(result)
    labelled = _with_decisions(labelled, model)
    previews = _model_previews(labelled, model, names, scores, lambda _: model)
    shown, rows = gallery(previews, labelled.classes), _some_rows(labelled, model)
    return render(result, _named(findings_of(result), scores, names), names, shown, model, rows)


def finished_page(
    result: dict[str, Any], data: Dataset, maps: Maps, class_names: Mapping[str, str], *, report_names: bool
) -> str:
    """A page on what `assess` found of finished maps or a classified table. `class_names` are the user's."""
    images, classes = image_names(maps), _classes(result)
    names, scores = Names(data, images, shown=report_names), _scores(result)
    chosen, previews = _chosen(maps, scores, names), {}
    # The maps of a folder are opened together, since they may share one key of colours.
    rasters = open_maps(lambda: (scene.bands[0].layer for scene, _ in maps), "") if maps else ()
    for number, raster in enumerate(rasters, 1):
        if number not in chosen or maps[number - 1][0].case != "pixel":
            continue
        scene, labels = maps[number - 1]
        previews[number] = finished(chosen[number], scene, raster, classes, SMALL_SIDE if scores else SIDE)
        if scores:
            places = match_classes(classes, labels.classes, class_names, "map").places
            previews[number] = with_truth(previews[number], scene, labels, places)
    shown = gallery([previews[number] for number in chosen if number in previews], classes)
    return render(result, _named(findings_of(result), scores, names), names, shown, None, None)


def write_page(page: str, path: PathName, overwrite: bool) -> None:
    with Drafts([path], overwrite=overwrite) as drafts:
        drafts[path].write_text(page, "utf-8", errors="replace")


def _with_decisions(labelled: Labelled, model: Model) -> Labelled:
    """So that the maps and their key show them."""
    return replace(labelled, classes=labelled.classes.with_decisions(model.rule.decisions))


def _names(data: Dataset, labelled: Labelled, model: Model, shown: bool) -> Names:
    assert labelled.source is not None
    first = labelled.source.parts[0][0]
    read = [band.name for band in first.bands] if isinstance(first, Scene) and not data.in_memory else []
    return Names(
        data, labelled.images, [read, model.bands.names if labelled.case == "pixel" else []], shown=shown
    )


def _scores(result: dict[str, Any]) -> Scores:
    dice = result.get("dice")
    return dict(sorted(zip(dice["numbers"], dice["each"].values(), strict=True))) if dice else {}


def _named(findings: Findings, scores: Scores, names: Names) -> Findings:
    return findings._replace(images={names.image(number): scores[number] for number in sorted(scores)})


def _classes(result: dict[str, Any]) -> Classes:
    ids, names, colors = (tuple(each[key] for each in result["classes"]) for key in ("id", "name", "color"))
    decisions = [each["name"] for each in result.get("decisions", ())]
    return Classes(ids, names, colors, text=False).with_decisions(decisions)


def _chosen(parts: Sequence[tuple[Part, Labels]], scores: Scores, names: Names) -> dict[int, str]:
    """The parts to show, counted from 1, with their headings."""
    images = _chosen_images(len(set(image_numbers(parts))), scores, names)
    return {part_to_show(parts, number - 1) + 1: heading for number, heading in images.items()}


def _chosen_images(count: int, scores: Scores, names: Names) -> dict[int, str]:
    """The images to show, with their headings: the worst and the median one, or else some spread evenly."""
    if not scores:
        numbers = np.unique(np.linspace(1, count, MOST_IMAGES).astype(int)).tolist() if count else []
        return {number: names.image(number) if count > 1 else "" for number in numbers}
    order = sorted(sorted(scores), key=scores.__getitem__)
    chosen = {number: f"{names.image(number)}: Dice {scores[number]:.3f}" for number in order[:WORST_IMAGES]}
    median = order[len(order) // 2]
    chosen.setdefault(median, f"{names.image(median)}: Dice {scores[median]:.3f}, the median")
    return chosen


def _model_previews(
    labelled: Labelled, model: Model, names: Names, scores: Scores, scorer: Callable[[Labels], Model | None]
) -> list[Preview]:
    """An image with a score is mapped by the model that earned it, which `scorer` finds from its labels."""
    assert labelled.source is not None
    parts, previews = labelled.source.parts, []
    for number, heading in _chosen(parts, scores, names).items():
        scene, labels = parts[number - 1]
        if not (isinstance(scene, Scene) and scene.case == "pixel"):
            continue
        side = SMALL_SIDE if len(parts) > 1 else SIDE
        if not scores:
            previews.append(mapped(heading, scene, model, labelled.classes, side))
        elif (own := scorer(labels)) is not None:
            preview = mapped(heading, scene, own, labelled.classes, side)
            previews.append(with_truth(preview, scene, labels, labelled.source.places))
    return previews


def _group_of(labels: Labels) -> int:
    """An image of a folder lies in one group."""
    truth = next(truth for truth in map(labels.read, labels.pieces()) if truth is not None)
    assert truth.groups is not None
    return int(truth.groups)


def _some_rows(labelled: Labelled, model: Model) -> Rows | None:
    if not view_of(model):
        return None
    capacity = int(np.clip(MOST_VALUES / len(model.classes) / len(model.features), 20, MOST_ROWS))
    rows = labelled.under(model.context).total(partial(Sample.of, capacity=capacity)).rows
    return rows[rows.y < len(model.classes)]
