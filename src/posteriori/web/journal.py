"""Every step in the studio, on disk before it counts. Replaying them gives the labels, with undo and redo."""

import json
import sqlite3
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import shapely
from shapely.errors import ShapelyError

from posteriori.errors import InputError
from posteriori.web.controls import Controls
from posteriori.web.drawing import Class, Drawing, Edit, Shape, checked_area, checked_colour, checked_name

FILE = "studio.sqlite"
DAMAGE = ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError, ShapelyError
UNREADABLE = (
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_ERROR,
)  # the last, for other columns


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
            case {"sources": {"inputs": [*_]} as sources, "edit": edit}:  # what was opened cannot be undone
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
        return Edit(
            tuple(map(_class, edit["classes"])),
            tuple(map(_shape, edit["added"])),
            tuple(self.drawing.shapes[number] for number in edit["removed"]),
        )


def _class(record: Any) -> Class:
    match record:
        case [int(key), str(name), str(colour), int() | None as code]:
            if 0 < key < 2**31 and abs(code or 0) < 2**63:
                return Class(key, checked_name(name), checked_colour(colour), code)
    raise ValueError("not a class")


def _shape(record: Any) -> Shape:
    match record:
        case [int(number), str(image), int(key), str(wkb), "drawn" | "given" | "cluster" as origin]:
            if 0 < number < 2**31:
                return Shape(number, image, key, checked_area(shapely.from_wkb(wkb)), origin)
    raise ValueError("not a shape")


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
        """The steps are read as bytes, so that text which is garbled counts as damage too."""
        state = self.state
        query = "SELECT number, CAST(step AS BLOB) FROM steps WHERE number > ? ORDER BY number"
        steps = self._run(query, state.revision)
        try:
            for _, step in steps:
                state = state.after(json.loads(step))
        except DAMAGE:
            raise self._damaged() from None
        if steps and not (steps[-1][0] == state.revision and state.sources):
            raise self._damaged()
        self.state = state

    def _damaged(self) -> InputError:
        return InputError(f"'{self._path}' is damaged. Restore it, or give another folder with -o.")

    def _run(self, statement: str, *values: Any) -> list[Any]:
        try:
            with closing(sqlite3.connect(self._path)) as connection, connection:
                connection.execute("CREATE TABLE IF NOT EXISTS steps (number INTEGER PRIMARY KEY, step TEXT)")
                return connection.execute(statement, values).fetchall()
        except sqlite3.IntegrityError:
            raise
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in UNREADABLE:
                raise self._damaged() from None
            raise InputError(
                f"Cannot keep the work in '{self._path}': {error}. Check the file and the room on its disk."
            ) from None
