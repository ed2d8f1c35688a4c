"""Opening a workspace: going on with the work in its folder, or beginning it."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from posteriori.atomic import PathName
from posteriori.data.options import LabelOptions, ReadOptions, Source
from posteriori.errors import InputError, listing, public, warn
from posteriori.io.formats import bare_name, is_url
from posteriori.model import Model
from posteriori.web import given
from posteriori.web.drawing import Edit
from posteriori.web.images import Images
from posteriori.web.journal import Journal, edit_step
from posteriori.web.workspace import Workspace


def open_workspace(
    inputs: Source,
    reading: ReadOptions,
    labelling: LabelOptions,
    opened: Model | None = None,
    output: PathName | None = None,
) -> Workspace:
    """Nothing is written until all that was given has been read."""
    images = Images(inputs, reading)
    first = images.data.inputs[0]
    folder = Path(output or f"{bare_name(first if is_url(first) else Path(first).resolve())}-studio")
    journal = Journal(folder)
    if opened is not None:
        for message in images.scene(0, opened).check(opened):
            warn(message)
    state, known = journal.state, dict(journal.state.sources)
    sources = {
        "inputs": [_seen_from(folder, path) for path in images.data.inputs],
        "labels": known.get("labels"),
    }
    if state.drawing.shapes and known["inputs"] != sources["inputs"]:
        raise InputError(
            f"'{folder}' holds labels that were painted on {listing(known['inputs'], 3)}, as seen from there. "
            "Give those inputs to go on, or another folder with -o."
        )
    edit = Edit(state.drawing.classes)
    if labelling.labels is not None:
        labelled = given.opened(state.drawing, images, labelling)
        sources["labels"] = _digest(labelled)
        if sources["labels"] != known.get("labels"):
            if state.drawing.shapes:
                raise InputError(
                    f"'{folder}' holds work that did not begin from these labels. Leave out --labels to go on "
                    "with it, or give another folder with -o."
                )
            edit = labelled
    elif opened is not None and not state.drawing.classes:
        edit = state.drawing.take(opened.classes, [], "given")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder '{folder}': {error.strerror}. Give another with -o."
        ) from None
    if sources != known or edit != Edit(state.drawing.classes):
        journal.add(state.revision, {"sources": sources} | edit_step(edit))
    return Workspace(images, journal, folder, opened)


def _seen_from(folder: Path, path: PathName) -> str:
    """Relative, so that a project can be moved as a whole."""
    if is_url(path):
        return public(path)
    with suppress(ValueError):  # on Windows, another drive has no relative path
        return Path(os.path.relpath(Path(path).resolve(), folder.resolve())).as_posix()
    return str(Path(path).resolve())


def _digest(edit: Edit) -> str:
    """Of some labels as they were opened, whatever numbers they got."""
    names = {each.key: each.name for each in edit.classes}
    content = [(shape.image, names[shape.key], shape.polygon.wkb) for shape in edit.added]
    return hashlib.sha256(repr(content).encode()).hexdigest()
