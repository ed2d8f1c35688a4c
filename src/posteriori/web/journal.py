"""Every step in the studio, on disk before it counts. Replaying them gives the labels, with undo and redo."""

import json
import sqlite3
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import shapely

from posteriori.errors import InputError
from posteriori.web.controls import Controls
from posteriori.web.drawing import Class, Drawing, Edit, Shape

FILE = "studio.sqlite"


class ConflictError(InputError):
    """A step was made from a state that is no longer the latest."""


class State(NamedTuple):
    """After so many steps. `done` and `undone` hold the edits that would undo and redo, the next one last."""

    revision: int = 0
    drawing: Drawing = Drawing()
    controls: Controls = Controls()
    done: tuple[Edit, ...] = ()
    undone: tuple[Edit, ...] = ()
    sources: tuple[tuple[str, Any], ...] = ()

    def after(self, step: dict[str, Any]) -> State:
        state = self._replace(revision=self.revision + 1)
        match step:
            case {"sources": sources, "edit": edit}:  # what was opened cannot be undone
                drawing = self.drawing.after(self._decoded(edit))
                return state._replace(sources=tuple(sources.items()), drawing=drawing, done=(), undone=())
            case {"controls": controls}:
                return state._replace(controls=Controls(**controls))
            case {"edit": edit}:
                drawing, back = self._edited(self._decoded(edit))
                return state._replace(drawing=drawing, done=(*self.done, back), undone=())
            case {"undo": True} if self.done:
                drawing, back = self._edited(self.done[-1])
                return state._replace(drawing=drawing, done=self.done[:-1], undone=(*self.undone, back))
            case {"redo": True} if self.undone:
                drawing, back = self._edited(self.undone[-1])
                return state._replace(drawing=drawing, done=(*self.done, back), undone=self.undone[:-1])
        raise InputError("There is nothing to undo or redo.")

    def _edited(self, edit: Edit) -> tuple[Drawing, Edit]:
        return self.drawing.after(edit), Edit(self.drawing.classes, edit.removed, edit.added)

    def _decoded(self, edit: dict[str, Any]) -> Edit:
        shapes = (Shape(*each) for each in edit["added"])
        return Edit(
            tuple(Class(*each) for each in edit["classes"]),
            tuple(shape._replace(polygon=shapely.from_wkb(shape.polygon)) for shape in shapes),
            tuple(self.drawing.shapes[number] for number in edit["removed"]),
        )


def edit_step(edit: Edit) -> dict[str, Any]:
    added = [shape._replace(polygon=shape.polygon.wkb_hex) for shape in edit.added]
    return {
        "edit": {"classes": edit.classes, "added": added, "removed": [each.number for each in edit.removed]}
    }


def controls_step(controls: Controls) -> dict[str, Any]:
    return {"controls": asdict(controls)}


class Journal:
    """A step's number is its key, so of two tabs or programs that add the same one, the second is refused."""

    def __init__(self, folder: Path) -> None:
        self._path, self.state = folder / FILE, State()
        if self._path.exists():
            self._catch_up()

    def add(self, revision: int, step: dict[str, Any]) -> None:
        """`revision` is that of the state which the step was made from."""
        self.check(revision)
        after = self.state.after(step)
        try:
            self._run("INSERT INTO steps VALUES (?, ?)", after.revision, json.dumps(step))
        except sqlite3.IntegrityError:
            self._catch_up()
            self.check(revision)
        self.state = after

    def check(self, revision: int) -> None:
        if revision != self.state.revision:
            raise ConflictError("Another tab has changed the work meanwhile, so your last step was not made.")

    def _catch_up(self) -> None:
        steps = self._run("SELECT step FROM steps WHERE number > ? ORDER BY number", self.state.revision)
        try:
            for (step,) in steps:
                self.state = self.state.after(json.loads(step))
        except ValueError, TypeError, LookupError, AttributeError, shapely.errors.ShapelyError:
            raise InputError(f"'{self._path}' is damaged. Give another folder with -o.") from None

    def _run(self, statement: str, *values: Any) -> list[Any]:
        try:
            with closing(sqlite3.connect(self._path)) as connection, connection:
                connection.execute("CREATE TABLE IF NOT EXISTS steps (number INTEGER PRIMARY KEY, step TEXT)")
                return connection.execute(statement, values).fetchall()
        except sqlite3.IntegrityError:
            raise
        except sqlite3.Error as error:
            raise InputError(
                f"Cannot keep the work in '{self._path}': {error}. Check the file and the room on its disk."
            ) from None
