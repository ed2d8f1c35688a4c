"""From features to decisions: the paths through the kernels, and the smoothing between scores and rule."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from posteriori import kernels
from posteriori.decisions import Rule
from posteriori.decisions.applying import Outputs, Prediction, apply_rule, novel_rows
from posteriori.densities import Scorer
from posteriori.densities.forest import ForestScorer
from posteriori.densities.gaps import glance_at_gaps
from posteriori.densities.sparse import SparseRows
from posteriori.errors import InputError
from posteriori.model.classes import NO_CLASS
from posteriori.model.colours import ColourTable
from posteriori.model.quick import QuickLabels
from posteriori.spatial import Block
from posteriori.spatial.blur import smoothed
from posteriori.spatial.context import Smoothing, halo_of
from posteriori.spatial.neighbourhood import PRIOR_WEIGHT, Neighbourhood, mean_field, room_for
from posteriori.threads import Workers

FEW_ROWS = 256  # below this, float32 saves less than its second look costs
THREAD_WORK = 2e7  # multiply-adds that make it worth starting a thread

# For a smoothing, the chosen pixels' log posteriors, and the temperature that divides them.
Solver = Callable[[Any], tuple[np.ndarray, float]]


@dataclass(frozen=True, eq=False)
class Predictor:
    """`trained` says which classes had training data. With `float32`, the scores have that precision."""

    scorer: Scorer
    rule: Rule
    temperature: float
    log_priors: np.ndarray
    trained: np.ndarray
    float32: bool = False

    def predict(
        self, block: Block, smoothing: Smoothing, outputs: Outputs, threads: int | None
    ) -> Prediction:
        """The prediction for a block of features, with the posteriors smoothed where it has a grid."""
        if block.priors is not None:
            block = block.without(block.priors[self.trained].sum(axis=0) <= 0)
        if smoothing and block.shape:
            return next(self.with_smoothings(block, [smoothing], outputs))
        cases = block.cases()
        prediction = self._blank(len(cases.rows), outputs)
        if cases.valid is None or cases.valid.any():
            self._decide(cases, self._codes(outputs), prediction, threads)
        return self._with_nodata(prediction, cases.valid, outputs)

    def with_smoothings(
        self, block: Block, smoothings: Sequence[Smoothing], outputs: Outputs
    ) -> Iterator[Prediction]:
        """The prediction under each of some blurs, or of some neighbourhoods. The pixels are scored once."""
        if any(smoothings):
            block = block.near_chosen(max(map(halo_of, smoothings)))
            with_field = any(isinstance(each, Neighbourhood) for each in smoothings)
            solve, novel = (self._field if with_field else self._blur)(block, len(smoothings) > 1)
            wanted = block._replace(rows=novel[:, None], priors=None).cases()
        codes, log_priors = self._codes(outputs), self._log_priors_of(block)
        for smoothing in smoothings:
            if not smoothing:
                yield self.predict(block, 0, outputs, 1)
                continue
            logs, temperature = solve(smoothing)
            prediction = self._blank(logs.shape[1], outputs)
            self._decide_on_posteriors(logs, temperature, log_priors, codes, prediction)
            if self.rule.floor:  # novelty belongs to the pixel itself
                prediction.labels[wanted.rows[:, 0]] = codes[-1]
            yield self._with_nodata(prediction, wanted.valid, outputs)

    def from_posteriors(
        self, posteriors: np.ndarray, novel: np.ndarray, valid: np.ndarray, outputs: Outputs
    ) -> Prediction:
        """The rule alone, for cases whose posteriors are known already. Those are used up."""
        codes, prediction = self._codes(outputs), self._blank(len(valid), outputs)
        logs = np.log(np.fmax(posteriors, 1e-300, out=posteriors), out=posteriors)
        self._decide_on_posteriors(logs, 1.0, np.zeros(len(logs)), codes, prediction)
        prediction.labels[novel] = codes[-1]
        return self._with_nodata(prediction, valid, outputs)

    def _blur(self, block: Block, repeatedly: bool) -> tuple[Solver, np.ndarray]:
        """What applies a sigma to the block, and which of its pixels are novel."""
        pixels = block._replace(inner=None, chosen=None)
        # Float32 will do to compare sigmas. A cap may lie among posteriors that it would round to zero.
        outputs = Outputs(probabilities=np.float32 if repeatedly else np.float64)
        labels, posteriors, _ = self._before_rule.predict(pixels, 0, outputs, 1)

        def solve(sigma: float) -> tuple[np.ndarray, float]:
            assert posteriors is not None
            means = block.of_chosen(smoothed(posteriors, block, sigma))
            return np.log(np.maximum(means, 1e-37 if repeatedly else 1e-300)), 1.0

        return solve, labels == len(self.trained) + NO_CLASS.index("novel")

    def _field(self, block: Block, repeatedly: bool) -> tuple[Solver, np.ndarray]:
        """What applies a neighbourhood to the block, and which of its pixels are novel."""
        logs, novel = room_for(block, len(self.trained)), np.zeros(len(block.rows), bool)
        gain, offsets = 1 / self.temperature, PRIOR_WEIGHT * self._log_priors_of(block)
        for chunk, scores, flags in self._scored(block._replace(rows=as_numbers(block.rows)), for_field=True):
            kernels.log_odds(scores, gain, offsets, chunk.start, chunk.stop - chunk.start, logs)
            if flags is not None:
                novel[chunk] = flags

        @cache
        def solved(strength: float) -> np.ndarray:
            return block.of_chosen(mean_field(logs.copy() if repeatedly else logs, block, strength))

        return lambda each: (solved(each.strength), each.temperature), novel

    @cached_property
    def _before_rule(self) -> Predictor:
        return replace(self, rule=Rule(floor=self.rule.floor))

    @cached_property
    def _positions(self) -> np.ndarray:
        return np.arange(len(self.trained) + len(self.rule.decisions) + len(NO_CLASS))

    def _codes(self, outputs: Outputs) -> np.ndarray:
        """The codes of the outcomes that the rule can give. The kernels check no bounds, so this does."""
        count = len(self.trained) + len(self.rule.decisions) + (2 if self.rule.abstains else 0)
        codes = self._positions if outputs.codes is None else outputs.codes
        return np.ascontiguousarray(codes[:count]).reshape(count)

    def _blank(self, n: int, outputs: Outputs) -> Prediction:
        labels = np.empty(n, int if outputs.codes is None else outputs.codes.dtype)
        dtype = outputs.probabilities
        shares: np.ndarray | None = None if dtype is None else np.empty((len(self.trained), n), dtype)
        return Prediction(labels, shares, np.zeros(n) if outputs.ratios else None)

    def _with_nodata(self, prediction: Prediction, valid: np.ndarray | None, outputs: Outputs) -> Prediction:
        if valid is not None:
            prediction.labels[~valid] = (self._positions if outputs.codes is None else outputs.codes)[-1]
            if prediction.probabilities is not None:
                prediction.probabilities[:, ~valid] = np.nan
        return prediction

    def _log_priors_of(self, block: Block) -> np.ndarray:
        """A block's own priors go into its scores, and then leave the rule none to add."""
        return self.log_priors if block.priors is None else np.where(self.trained, 0, -np.inf)

    def _decide(self, cases: Block, codes: np.ndarray, out: Prediction, threads: int | None) -> None:
        """Take the quickest path that gives what is wanted. All give the labels of the exact one."""
        X, n = as_numbers(cases.rows), len(out.labels)
        self.scorer.check_width(X)
        labels_only = out.probabilities is None and out.ratios is None and cases.priors is None
        if labels_only and self.rule.plain and not self.scorer.cost:  # the priors alone: one answer for all
            scores = self.scorer.scores(np.zeros((1, X.shape[1])))[:, 0]
            out.labels[:] = codes[np.argmax(scores + self._offsets)]
            return
        if labels_only and ColourTable.suits(X, len(codes)):
            path = self._decide_by_colour
        elif labels_only and self.rule.plain and _suits_float32(X, cases.valid) and self._quick:
            path = self._decide_quickly
        else:
            path = self._decide_exactly
        cases = Block(X, cases.valid, priors=cases.priors)
        parts = int(n * (self.scorer.cost + 200) / THREAD_WORK)
        if parts < 2 or threads == 1:
            path(cases, codes, out)
            return
        workers = Workers(threads)
        slices = kernels.slices(n, -(-n // min(parts, 4 * workers.count)))
        list(workers.map(lambda at: path(cases._replace(chosen=at).cases(), codes, out.part(at)), slices))

    @cached_property
    def _colours(self) -> ColourTable:
        return ColourTable()

    def _decide_by_colour(self, cases: Block, codes: np.ndarray, out: Prediction) -> None:
        self._colours.label(cases.rows, codes, out.labels, self._decide_colours)

    def _decide_colours(self, colours: np.ndarray) -> np.ndarray:
        outputs = Outputs(self._positions.astype(np.uint8))
        return self.predict(Block(colours.astype(np.float32)), 0, outputs, 1).labels

    @cached_property
    def _offsets(self) -> np.ndarray:
        """What the priors add to the scores, when only their order matters."""
        return (self.log_priors - self.log_priors.max()) * self.temperature

    @cached_property
    def _quick(self) -> Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] | None:
        if isinstance(self.scorer, ForestScorer):
            return partial(self.scorer.label, self._offsets)
        form = None if self.float32 else self.scorer.float32_form
        return None if form is None else QuickLabels(form, self._offsets)

    def _decide_quickly(self, cases: Block, codes: np.ndarray, out: Prediction) -> None:
        """Label in float32, then again in float64 wherever rounding could have changed the outcome."""
        assert self._quick is not None
        X, valid, found = cases.rows, cases.valid, []
        size = int(2e10 / (self.scorer.cost + 8e4))  # short, for the cache and for Ctrl-C
        for piece in kernels.slices(len(X), size):
            sure = self._quick(X[piece], codes, out.labels[piece])
            found.append(piece.start + np.flatnonzero(~sure if valid is None else valid[piece] & ~sure))
        unsure = np.concatenate(found)
        for chunk in self.scorer.chunks(unsure):
            rows = unsure[chunk]
            settled = np.empty(len(rows), codes.dtype)
            self._decide_exactly(Block(X[rows]), codes, Prediction(settled))
            out.labels[rows] = settled

    def _scored(
        self, cases: Block, *, for_field: bool = False
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray | None]]:
        """For each chunk of rows, a tile of scores with any priors of the block's, and which rows are novel."""
        density = self.scorer.generative if self.rule.floor else None
        prior_weight, rough = PRIOR_WEIGHT if for_field else 1.0, for_field or self.float32
        for chunk in self.scorer.chunks(cases.rows):
            rows, valid = cases.rows[chunk], None if cases.valid is None else cases.valid[chunk]
            if rough:
                scores = self.scorer.approximate(rows, valid)
            else:
                scores = self.scorer.exact(rows, relative=density is None, valid=valid)
            novel = None
            if density is not None:
                densities = (
                    scores if density is self.scorer and not rough else density.exact(rows, valid=valid)
                )
                novel = novel_rows(self.rule, rows, densities)
            if cases.priors is not None:
                with np.errstate(divide="ignore"):
                    scores[:, : len(rows)] += prior_weight * self.temperature * np.log(cases.priors[:, chunk])
            yield chunk, scores, novel

    def _decide_exactly(self, cases: Block, codes: np.ndarray, out: Prediction) -> None:
        log_priors = self._log_priors_of(cases)
        for chunk, scores, novel in self._scored(cases):
            part = out.part(chunk)
            apply_rule(self.rule, scores.astype(float, copy=False), self.temperature, log_priors, codes, part)
            if novel is not None:
                part.labels[novel] = codes[-1]

    def _decide_on_posteriors(
        self, logs: np.ndarray, temperature: float, log_priors: np.ndarray, codes: np.ndarray, out: Prediction
    ) -> None:
        """The rule adds the priors to scores, so they are first taken out of the log posteriors."""
        included = temperature * np.where(np.isfinite(log_priors), log_priors, 0)[:, None]
        for chunk in kernels.slices(logs.shape[1], 2**14 + kernels.STRIDE):
            n = chunk.stop - chunk.start
            scores = kernels.tile(len(logs), n, np.float64)
            np.subtract(logs[:, chunk], included, out=scores[:, :n])
            scores[:, n:] = 0
            apply_rule(self.rule, scores, temperature, log_priors, codes, out.part(chunk))


def _suits_float32(X: Any, valid: np.ndarray | None) -> bool:
    """Each row with a gap would have to be scored again."""
    if not isinstance(X, np.ndarray) or len(X) < FEW_ROWS:
        return False
    gaps = glance_at_gaps(X, valid).any(axis=1)
    return bool(2 * gaps.sum() <= len(gaps))


def as_numbers(X: Any) -> Any:
    """Rows in a dtype that the kernels read, copied only if they must be."""
    if isinstance(X, SparseRows):
        return X
    X = np.ma.filled(X.astype(float), np.nan) if hasattr(X, "recordmask") else np.asarray(X)
    if X.ndim != 2:
        raise InputError(f"The data must have a row for each case, in two dimensions, not {X.ndim}.")
    if X.dtype.kind == "b":
        return X.view(np.uint8)
    return X if X.dtype.char in "bBhHiIlLqQfd" and X.dtype.isnative and X.flags.aligned else X.astype(float)
