"""The model that is fitted after each stroke, by the code of `train`, on a sample of the painted pixels."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import shapely

from posteriori.assessment.signatures import measured_signatures
from posteriori.data.groups.clusters import find_clusters
from posteriori.data.labelled import Labelled, LabelledBlock
from posteriori.data.labelling import is_mostly_gaps
from posteriori.data.labels.shapes import ShapeLabels
from posteriori.data.options import LabelOptions
from posteriori.densities import Rows, Sample
from posteriori.errors import InputError, listing
from posteriori.io.vector.annotations import Annotations, Conventions
from posteriori.io.vector.shapes import Shapes
from posteriori.model import Classes, Features, Model
from posteriori.scattering import GOLDEN
from posteriori.spatial import Block, Context
from posteriori.spatial.cache import Cache
from posteriori.training.contexts import SCALES
from posteriori.training.fitting import Fitted, fit_quickly
from posteriori.training.methods import MANY_BANDS
from posteriori.training.novelty import held_out_densities, with_floor
from posteriori.training.validation import cautions, held_out_rows, suspect_polygons
from posteriori.web.drawing import Drawing, Shape
from posteriori.web.fits import Evidence, Fit
from posteriori.web.images import Images
from posteriori.web.sampling import Pixels, pixels_in

SHAPES_A_CLASS, PIXELS_A_CLASS, KEPT_BYTES = 200, 1500, 150 * 2**20
NOVELTY = 0.01
FROM_CLUSTERS = (
    "Some labels came from clusters, which are easy to tell apart by design. Until you replace them with strokes of "
    "your own, these figures say little."
)


@dataclass(frozen=True, eq=False)
class Quick:
    """A quick model, and what is worked out of it only when it is asked for. A group of `data` is one of `shapes`."""

    data: Labelled
    fitted: Fitted
    context: Context
    keys: tuple[int, ...]
    shapes: list[Shape]
    labels: frozenset[int]

    def suits(self, drawing: Drawing) -> bool:
        """Its cautions name the classes, so new names need a new fit."""
        return self.labels == drawing.numbers and self.data.classes.names == tuple(
            drawing.find(key).name for key in self.keys
        )

    @cached_property
    def fit(self) -> Fit:
        model = replace(self.fitted.model, context=self.context)
        return Fit("quick", model, self.keys, self.labels, cache(self._evidence))

    def _evidence(self) -> Evidence:
        model, warnings = self.fitted.model, list(cautions(self.data, self.fitted.folds))
        if not model.totals.all():
            unused = np.array(model.classes.names)[model.totals == 0]
            warnings.append(
                f"{listing(unused)}: painted only where there is no data, so the map never has it."
            )
        warnings += [FROM_CLUSTERS] if any(shape.origin == "cluster" for shape in self.shapes) else []
        if self.fitted.selection is None:
            return Evidence(warnings, model)
        rows = held_out_rows(self.fitted, model.rule)
        assert rows.probabilities is not None
        return Evidence(
            warnings, model, Rows(rows.probabilities.T, rows.y, rows.weights, len(self.keys), rows.groups)
        )

    @cached_property
    def suspects(self) -> list[tuple[Shape, int, float]]:
        """The shapes that the others put in another class, with its key and the share of their pixels that get it."""
        return [
            (
                self.shapes[each["number"] - 1],
                self.keys[self.data.classes.find(each["looks_like"])],
                each["share"],
            )
            for each in suspect_polygons(self.fitted, self.data)
        ]

    @cached_property
    def with_floor(self) -> Model:
        """The floor lies under nearly all the painted pixels, as they score when they are held out if they can be."""
        model, _, folds, selection = self.fitted
        if selection is None:
            return replace(with_floor(model, NOVELTY, folds.rows), context=self.context)
        model = with_floor(model, NOVELTY, folds.validation, held_out_densities(self.fitted))
        return replace(model, context=self.context)

    @cached_property
    def signatures(self) -> Any:
        bands = self.fit.model.bands
        return measured_signatures(self.fitted.folds.rows.columns(slice(len(bands))), bands)


class QuickFitter:
    def __init__(self, images: Images) -> None:
        self._images, self._pixels = images, Cache[Pixels](KEPT_BYTES)
        self._places = {name: place for place, name in enumerate(images.names)}
        textured = (
            images.are_pictures and len(images.bands) <= MANY_BANDS
        )  # colour alone says little of tissue
        self._context = replace(images.context, scales=SCALES if textured else ())

    def fit(self, drawing: Drawing) -> Quick | None:
        """None until two classes have a usable pixel."""
        bands, context = self._images.bands, self._context
        sampled = [(shape, self._sampled(shape)) for shape in self._chosen(drawing)]
        painted = {shape.key for shape, _ in sampled}
        whole = [(shape, pixels.whole) for shape, pixels in sampled]
        usable, kept = (sum(pixels.total for _, pixels in each) for each in (sampled, whole))
        if context.marginalize or is_mostly_gaps(usable, kept):
            context = replace(context, marginalize=True)
        else:
            sampled = whole
        sampled = [(shape, pixels) for shape, pixels in sampled if len(pixels.X)]
        shapes, sizes = [shape for shape, _ in sampled], [len(pixels.X) for _, pixels in sampled]
        if len({shape.key for shape in shapes}) < 2:
            return None
        classes = [each for each in drawing.classes if each.key in painted]
        keys = tuple(each.key for each in classes)
        y = np.array([keys.index(shape.key) for shape in shapes])
        rows = Rows(
            np.concatenate([pixels.X for _, pixels in sampled]),
            np.repeat(y, sizes),
            np.repeat([pixels.weight for _, pixels in sampled], sizes),
            len(keys),
            np.repeat(np.arange(len(shapes)), sizes),
        )
        groups = self._groups(shapes, y)
        assert rows.groups is not None
        data = Labelled(
            bands=bands.under(context),
            classes=Classes.of([each.name for each in classes]),
            case="pixel",
            group="image" if self._images.data.is_folder else "separate stroke",
            shape="polygon",
            drawn=True,
            memory=[LabelledBlock(Block(rows.X), rows.y, rows.weights, rows.groups)],
            regroup=lambda each: groups[each.groups],
        )
        fitted = fit_quickly(data, Sample.of(replace(rows, groups=groups[rows.groups]), PIXELS_A_CLASS))
        return Quick(data, fitted, context, keys, shapes, drawing.numbers)

    def _chosen(self, drawing: Drawing) -> list[Shape]:
        """Of a class with many shapes: the latest strokes, and then others from all over."""
        by_class = defaultdict[int, list[Shape]](list)
        for shape in drawing.shapes.values():
            by_class[shape.key] += [shape] if shape.image in self._places else []

        def turn(shape: Shape) -> float:
            return -shape.number if shape.origin == "drawn" else shape.number * GOLDEN % 1

        chosen = (shape for own in by_class.values() for shape in sorted(own, key=turn)[:SHAPES_A_CLASS])
        return sorted(chosen, key=lambda shape: (shape.image, shape.number))

    def _sampled(self, shape: Shape) -> Pixels:
        def read() -> Pixels:
            scene, bands, context = (
                self._images.with_gaps(self._places[shape.image]),
                self._images.bands,
                self._context,
            )
            if scene.features != bands:
                raise InputError(
                    f"'{shape.image}' has the bands {listing(scene.features.names)}, but the first image has "
                    f"{listing(bands.names)}. Erase its labels, and give images of one kind."
                )
            return pixels_in(
                shapely.transform(shape.polygon, lambda xy: xy / scene.downsample), scene, context
            )

        return self._pixels.get(shape.number, read)

    def _groups(self, shapes: list[Shape], y: np.ndarray) -> np.ndarray:
        """What is held out together, as in `train`: an image of a folder, or shapes that lie close."""
        if self._images.data.is_folder:
            return np.array([self._places[shape.image] for shape in shapes])
        scene, polygons = self._images.scene(0), np.array([shape.polygon for shape in shapes])
        drawn = Annotations(scene.name, polygons, {"class": y}, np.zeros(len(y), int), Conventions())
        labels = ShapeLabels(
            Shapes(drawn, scene.grid, downsample=scene.downsample), scene.grid, LabelOptions()
        )
        assert labels.centres is not None
        return find_clusters(
            labels.centres.xy, y, labels.touching(), scene.grid.shape[::-1], self._images.has_data
        )


def warm_up() -> None:
    """Load what the first stroke would wait for, by a fit to noise."""
    y, groups = np.arange(80) % 2, np.arange(80) % 8
    rows = Rows(np.random.default_rng(0).normal(size=(80, 3)), y, np.ones(80), 2, groups)
    data = replace(Labelled.of(rows, Features.unnamed(3), Classes.of([0, 1])), case="pixel")
    fit_quickly(data, Sample.of(rows, 80)).model.predict(np.tile(rows.X, (4, 1)).astype(np.float32))
