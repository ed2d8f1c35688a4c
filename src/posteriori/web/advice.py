"""Help with labelling: a start from clusters, and where to go next."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from posteriori.data.unlabelled import draw
from posteriori.errors import InputError
from posteriori.model import Classes
from posteriori.web.drawing import Drawing, Edit
from posteriori.web.layers import Mapper
from posteriori.web.places import seeds, uncertain_places
from posteriori.web.workspace import Workspace

MOST_CLUSTERS = 20
PLACES, OTHER_IMAGES = 8, 3


def from_clusters(work: Workspace, drawing: Drawing, image: int, count: int) -> Edit:
    """A class for each cluster, with a few labels in one image."""
    from posteriori.training.clustering import fit_clusters  # which loads scikit-learn

    if not 2 <= count <= MOST_CLUSTERS:
        raise InputError(f"Ask for 2 to {MOST_CLUSTERS} clusters.")
    model, name = fit_clusters(draw(work.images.data, None), count, 0), work.images.names[image]
    names = (f"cluster {number}" for number in range(1, len(drawing.classes) + count + 1))
    free = [each for each in names if not drawing.named(each)][:count]
    coloured = drawing
    for each in free:
        coloured = coloured.after(coloured.add_class(each, for_pictures=work.images.are_pictures))
    classes = replace(Classes.of(free), colors=tuple(each.colour for each in coloured.classes[-count:]))
    found = seeds(Mapper(model, work.images), image, drawing.on(name))
    return drawing.take(classes, ((name, k, disc) for k, disc in found), "cluster")


def where_next(work: Workspace, image: int) -> list[dict[str, Any]]:
    """The most uncertain places of an image and, in a folder, of the next few that have no labels."""
    mapper, novelty, drawing = work.require_shown().mapper, work.novelty(), work.state.drawing
    names, painted = work.images.names, {shape.image for shape in drawing.shapes.values()}
    following = ((image + step) % len(names) for step in range(1, len(names)))
    others = [each for each in following if names[each] not in painted][:OTHER_IMAGES]
    places = uncertain_places(mapper, novelty, image, drawing.on(names[image]), PLACES)
    for each in others:
        with suppress(InputError):  # an unreadable image says so when it is opened
            places += uncertain_places(mapper, novelty, each, [], 2)
    return sorted(places, key=lambda place: -place["uncertainty"])
