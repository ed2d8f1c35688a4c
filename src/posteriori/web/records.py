"""What the page is told, as plain JSON. Places are in the pixels of an image's full resolution."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from posteriori.assessment.explanation import explain, separability
from posteriori.data.scenes import Scene
from posteriori.data.thumbnails import shown_bands
from posteriori.model import Summary
from posteriori.web.drawing import Shape
from posteriori.web.fits import figures, is_fixed, positive_of
from posteriori.web.journal import State
from posteriori.web.layers import NOVEL, REJECTED, UNSURE
from posteriori.web.workspace import Shown, Workspace

Record = dict[str, Any]
MOST_SUSPECTS = 20


def of_state(work: Workspace, state: State) -> Record:
    shapes = state.drawing.shapes.values()
    by_class, by_image = Counter(each.key for each in shapes), Counter(each.image for each in shapes)
    return {
        "revision": state.revision,
        "folder": str(work.folder),
        "by_image": work.images.data.is_folder,
        "pictures": work.images.are_pictures,
        "images": [{"name": name, "shapes": by_image[name]} for name in work.images.names],
        "classes": [each._asdict() | {"shapes": by_class[each.key]} for each in state.drawing.classes],
        "controls": vars(state.controls),
        "missing": work.about_missing(state.drawing),
        "undo": bool(state.done),
        "redo": bool(state.undone),
    }


def of_step(work: Workspace, before: State, after: State) -> Record:
    old, new = before.drawing, after.drawing
    added = (new.shapes[number] for number in sorted(new.numbers - old.numbers))
    removed = (old.shapes[number] for number in old.numbers - new.numbers)
    gone = [{"number": shape.number, "image": shape.image} for shape in removed]
    return {"state": of_state(work, after), "added": _shapes(added), "removed": gone}


def _shapes(shapes: Iterable[Shape]) -> list[Record]:
    def rings(shape: Shape) -> list[list[float]]:
        every = shapely.get_rings(shapely.get_parts(shape.polygon))
        return [shapely.get_coordinates(ring).round(2).ravel().tolist() for ring in every]

    return [
        {
            "number": each.number,
            "image": each.image,
            "key": each.key,
            "box": each.polygon.bounds,
            "rings": rings(each),
        }
        for each in shapes
    ]


def _grid(scene: Scene) -> Record:
    return {"width": scene.grid.width, "height": scene.grid.height, "scale": scene.downsample}


def of_image(work: Workspace, image: int) -> Record:
    scene, state = work.images.scene(image), work.state
    return {
        "state": of_state(work, state),
        "grid": _grid(scene),
        "bands": scene.features.names,
        "shown": shown_bands(scene.features.names, scene.is_picture),
        "shapes": _shapes(state.drawing.on(work.images.names[image])),
    }


def of_model(work: Workspace, image: int) -> Record | None:
    if (shown := work.shown()) is None:
        return None
    model, drawing = shown.mapper.model, work.state.drawing
    classes = zip(
        shown.fit.keys, model.classes.names, model.classes.colors, model.priors.tolist(), strict=True
    )
    grid = _grid(work.images.scene(image, model))
    novelty = grid if model.rule.floor else work.quick(drawing) and _grid(work.images.scene(image))
    decisions = zip(model.classes.decisions, model.classes.decision_colors, strict=True)
    return {
        "version": shown.version,
        "kind": shown.fit.kind,
        "kinds": list(work.fits(work.state)),
        "method": model.summary.get("chosen"),
        "grids": {"map": grid, "confidence": grid if model.gives_probabilities else None, "novelty": novelty},
        "classes": [dict(zip(("key", "name", "colour", "prior"), each, strict=True)) for each in classes],
        "decisions": [{"name": name, "colour": colour} for name, colour in decisions],
        "colours": {"rejected": REJECTED, "novel": NOVEL, "unsure": UNSURE},
        "fixed": is_fixed(model),
        "cutoff": bool(model.rule.cutoff),
        "reject": model.rule.reject,
        "novel": bool(model.rule.floor),
        "threshold": _threshold(shown),
    }


def _threshold(shown: Shown) -> Record | None:
    """The posterior above which the rule gives the positive one of two classes."""
    model = shown.mapper.model
    if len(model.classes) != 2 or model.rule.decisions:
        return None
    k, costs = positive_of(model), model.costs
    alarm, miss = costs[1 - k, k] - costs[1 - k, 1 - k], costs[k, 1 - k] - costs[k, k]
    level = model.rule.cutoff.posterior if model.rule.cutoff else alarm / (alarm + miss or math.inf)
    return {"key": shown.fit.keys[k], "name": model.classes.names[k], "level": round(float(level), 4)}


def of_accuracy(work: Workspace) -> Record | None:
    if (shown := work.shown()) is None:
        return None
    evidence, drawing = shown.fit.evidence(), work.state.drawing
    quick = work.quick(drawing)
    suspects = [
        {
            "image": work.images.names.index(shape.image),
            "box": shape.polygon.bounds,
            "labelled": drawing.find(shape.key).name,
            "like": drawing.find(key).name,
            "share": share,
        }
        for shape, key, share in (quick.suspects[:MOST_SUSPECTS] if quick else ())
    ]
    found = figures(evidence, shown.mapper.model)
    classes = shown.mapper.model.classes
    return {
        "version": shown.version,
        "kind": shown.fit.kind,
        "classes": [
            {"name": name, "colour": own} for name, own in zip(classes.names, classes.colors, strict=True)
        ],
        "figures": found,
        "cautions": evidence.cautions,
        "suspects": suspects,
    }


def of_pixel(work: Workspace, image: int, x: int, y: int) -> Record:
    """The likelihoods are calibrated and scaled to sum to one, so that prior × likelihood gives the posterior."""
    shown = work.require_shown()
    model = shown.mapper.model
    model.require_probabilities("Explaining a pixel")
    block = work.images.scene(image, model).one_case(model.context, None, (x, y))
    case = explain(model, block)
    scores = np.array([each.get("score", each.get("log_likelihood")) for each in case["classes"]], float)
    logs = np.nan_to_num(scores, nan=-np.inf) / model.temperature
    likelihoods = np.exp(logs - np.logaddexp.reduce(logs)).tolist()
    classes = [
        {
            "name": each["name"],
            "colour": colour,
            "prior": each["prior"],
            "likelihood": likelihood,
            "posterior": each["posterior"],
            "final": each.get("with_neighbours", each.get("smoothed")),
        }
        for each, colour, likelihood in zip(case["classes"], model.classes.colors, likelihoods, strict=True)
    ]
    values = np.asarray(model.context.add_features(block).cases().rows[0, : len(model.bands)], float)
    return {
        "decision": case["decision"],
        "classes": classes,
        "bands": model.bands.names,
        "values": [value if math.isfinite(value) else None for value in values.tolist()],
        "spectra": _spectra(work, shown),
    }


def _spectra(work: Workspace, shown: Shown) -> list[Record]:
    """Each class's mean and deviation in each band."""
    model, quick = shown.mapper.model, work.quick(work.state.drawing)
    if quick and shown.fit is quick.fit:
        model = replace(model, summary=Summary(signatures=quick.signatures))
    count = len(model.bands)
    return [
        {"colour": each["color"], "means": each["means"][:count], "deviations": each["deviations"][:count]}
        for each in separability(model).get("signatures", {}).get("classes", ())
    ]
