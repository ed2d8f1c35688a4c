"""All that one studio holds: its images, its journal, its models and its job."""

import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from secrets import token_hex
from typing import Any

from posteriori.errors import InputError, listing
from posteriori.model import Model
from posteriori.web import saving
from posteriori.web.controls import Controls, Stated
from posteriori.web.drawing import Class, Drawing, Edit
from posteriori.web.fits import Evidence, Fit, Kind
from posteriori.web.images import Images
from posteriori.web.jobs import Job
from posteriori.web.journal import Journal, State, edit_step
from posteriori.web.layers import Mapper
from posteriori.web.quick import Quick, QuickFitter
from posteriori.web.saving import Export
from posteriori.web.worker import Order, Outcome

SCRATCH = ".training"
NOT_MEASURED = "An opened model is not measured here. `posteriori assess` measures it on your labels."


@dataclass(frozen=True, eq=False)
class Shown:
    """A fit under the user's rule. The page asks for new tiles when the `version` changes."""

    fit: Fit
    mapper: Mapper
    version: str


class Workspace:
    """Requests come on several threads. A `State` never changes, so only steps and fits need a lock."""

    def __init__(self, images: Images, journal: Journal, folder: Path, opened: Model | None) -> None:
        self.images, self.folder, self._journal = images, folder, journal
        self._stepping, self._fitting = threading.Lock(), threading.Lock()
        self._fitter = QuickFitter(images)
        self._quick: Quick | None = None
        self._full: Fit | None = None
        self._opened = self._as_opened(opened) if opened else None
        self._preferred: tuple[Kind, frozenset[int]] | None = ("opened", self.state.drawing.numbers)
        self._shown = lru_cache(1)(self._under)
        self.job: Job | None = None
        shutil.rmtree(folder / SCRATCH, ignore_errors=True)  # which a killed studio leaves

    def _as_opened(self, model: Model) -> Fit:
        drawing, classes = self.state.drawing, model.classes
        by_code = {} if classes.text else {each.code: each for each in drawing.classes}
        same = (
            drawing.named(name) or by_code.get(id_)
            for id_, name in zip(classes.ids, classes.names, strict=True)
        )
        keys = tuple(each.key if each else -k for k, each in enumerate(same, 1))
        return Fit("opened", model, keys, None, lambda: Evidence([NOT_MEASURED], model))

    @property
    def state(self) -> State:
        return self._journal.state

    def step(self, revision: int, make: Callable[[Drawing], dict[str, Any]]) -> tuple[State, State]:
        """Make a step from the drawing of some revision, and give the states before and after it."""
        with self._stepping:
            self._journal.check(revision)
            before = self.state
            if (step := make(before.drawing)) != edit_step(
                Edit(before.drawing.classes)
            ):  # else there is none to undo
                self._journal.add(revision, step)
            return before, self.state

    def quick(self, drawing: Drawing) -> Quick | None:
        with self._fitting:
            if not (self._quick and self._quick.suits(drawing)):
                self._quick = self._fitter.fit(drawing)
            return self._quick

    def fits(self, state: State) -> dict[Kind, Fit]:
        """Those that can be shown, the best first."""
        full = self._full if self._full and self._full.serves(state.drawing, state.controls) else None
        quick = self.quick(state.drawing)
        return {fit.kind: fit for fit in (full, quick and quick.fit, self._opened) if fit}

    def prefer(self, kind: Kind) -> None:
        """Until the labels change."""
        self._preferred = kind, self.state.drawing.numbers

    def shown(self) -> Shown | None:
        state = self.state
        if not (fits := self.fits(state)):
            return None
        kind, labels = self._preferred or (None, None)
        fit = fits[kind] if kind in fits and labels == state.drawing.numbers else next(iter(fits.values()))
        with self._fitting:
            return self._shown(fit, state.drawing.classes, state.controls)

    def _under(self, fit: Fit, classes: tuple[Class, ...], controls: Controls) -> Shown:
        return Shown(fit, Mapper(fit.under(classes, controls), self.images), token_hex(4))

    def require_shown(self) -> Shown:
        if (shown := self.shown()) is None:
            raise InputError("There is no model yet. Paint two classes first.")
        return shown

    def novelty(self) -> Mapper | None:
        """An opened model's own floor, or else the quick model's."""
        if (shown := self.shown()) and shown.mapper.model.rule.floor:
            return shown.mapper
        quick = self.quick(self.state.drawing)
        return Mapper(quick.with_floor, self.images) if quick else None

    def train(self, revision: int) -> None:
        with self._stepping:
            self._journal.check(revision)
            self._check_idle()
            drawing = self.state.drawing
            if self.quick(drawing) is None:
                raise InputError("Training needs two classes. Paint them first.")
            scratch = self.folder / SCRATCH
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            job = Export(self.images, drawing, scratch).training(Stated(), keep=False)

            def finish(outcome: Outcome | None) -> None:
                shutil.rmtree(scratch, ignore_errors=True)
                self._adopt(outcome, drawing, Stated())

            self.job = Job(Order(job), {"kind": "train"}, finish)

    def save(self, revision: int, *, labels_only: bool) -> dict[str, Any]:
        """The labels are written at once, and the rest by a job. An opened model that is shown is not trained again."""
        with self._stepping:
            self._journal.check(revision)
            drawing, shown = self.state.drawing, None if labels_only else self.require_shown()
            if shown is not None:
                self._check_idle()
            elif not drawing.shapes:
                raise InputError("There are no labels to save. Paint some first.")
            export = Export(self.images, drawing, saving.new_folder(self.folder))
            files = [export.labels.name] if drawing.shapes else []
            about = {"folder": str(export.folder), "files": files, "missing": self.about_missing(drawing)}
            return about if shown is None else self._save_model(export, shown, about)

    def _save_model(self, export: Export, shown: Shown, about: dict[str, Any]) -> dict[str, Any]:
        model, folder = shown.mapper.model, export.folder
        stated = self.state.controls.stated(shown.fit.keys, model.classes.names)
        job = None if shown.fit.kind == "opened" else export.training(stated, keep=True)
        about["files"] += [saving.MODEL, export.map.name]
        about |= {"kind": "save", "commands": export.commands(job)}
        if job is None:
            model.save(folder / saving.MODEL)
        else:
            about["files"].append(saving.REPORT)
            about["report"] = f"saved/{folder.name}/{saving.REPORT}"

        def finish(outcome: Outcome | None) -> None:
            self._adopt(outcome, export.drawing, stated)
            if outcome and not outcome.error:
                (folder / saving.COMMANDS).write_text("\n".join(about["commands"]) + "\n", encoding="utf-8")

        self.job = Job(Order(job, export.mapping), about, finish)
        return about

    def about_missing(self, drawing: Drawing) -> str | None:
        """A warning, if some labels are on images that their folder no longer has."""
        if not (missing := {shape.image for shape in drawing.shapes.values()} - set(self.images.names)):
            return None
        return (
            f"The labels of {listing(sorted(missing), 5)} are neither used nor saved, since the folder has no such "
            "image now. To get them back, restore it under that name and start the studio again."
        )

    def _check_idle(self) -> None:
        if self.job and self.job.running:
            raise InputError("Another job is running. Wait for it, or cancel it.")

    def _adopt(self, outcome: Outcome | None, drawing: Drawing, stated: Stated) -> None:
        """Show the model that a job has trained."""
        if outcome is None or (evidence := outcome.evidence) is None:
            return
        keys = tuple(each.key for each in map(drawing.named, evidence.model.classes.names) if each)
        self._full = Fit("full", evidence.model, keys, drawing.numbers, lambda: evidence, stated)
        self._preferred = None

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()
