"""Estimating the priors from the rows that are to be classified, in a pass of its own."""

from dataclasses import replace
from typing import Any

import numpy as np

from posteriori.data.dataset import Dataset, Part
from posteriori.decisions import Rule
from posteriori.decisions.shares import estimate_shares, standard_errors
from posteriori.engine.loop import Classified, Job, run
from posteriori.errors import InputError, counted, listing, warn
from posteriori.model import Model
from posteriori.threads import Workers

MOST_VALUES = 2**21  # posteriors that are kept
Z = 1.96  # standard errors to each end of a 95% interval
WIDE = 0.05  # a margin from which the estimate is called uncertain


class PosteriorSample:
    """The posteriors of all rows that got a class or, past a limit, of a random sample of them."""

    def __init__(self, model: Model) -> None:
        self._ids, self._kept = model.classes.codes.classes, [np.empty((len(model.classes), 0))]
        self._rng, self._chance = np.random.default_rng(0), 1.0

    def write(self, block: Classified) -> None:
        usable = np.isin(block.layers["map"][0], self._ids)
        usable &= self._rng.random(len(usable)) < self._chance
        self._kept.append(block.layers["probabilities"][:, usable])
        while sum(each.size for each in self._kept) > MOST_VALUES:
            every = self.posteriors
            self._kept = [every[:, self._rng.random(every.shape[1]) < 0.5]]
            self._chance /= 2

    @property
    def posteriors(self) -> np.ndarray:
        return np.hstack(self._kept)


def estimate_priors(model: Model, data: Dataset, workers: Workers) -> tuple[Model, dict[str, Any]]:
    """The model with the class shares of some rows as its priors, and a record of those.

    A prior of zero rules a class out, and so it stays zero.
    """
    part, possible = _rows_of(data), model.priors > 0
    _check(model)
    likelihoods = _likelihoods(model, part, workers)[possible]
    if not (rows := likelihoods.shape[1]):
        raise InputError(
            f"'{part.name}' has no rows to estimate the priors from, or only novel ones. Leave out --priors."
        )
    trained = np.array(model.summary.get("rows", np.full(len(possible), np.inf)))[possible]
    shares, margins = np.zeros((2, len(possible)))
    shares[possible] = estimate_shares(likelihoods, model.priors[possible])
    margins[possible] = Z * standard_errors(likelihoods, shares[possible], np.maximum(trained, 1))
    for message in _cautions(model, shares, margins, rows):
        warn(message)
    intervals = np.clip([shares - margins, shares + margins], 0, 1).T
    columns = zip(
        model.classes.names, shares.tolist(), intervals.tolist(), model.priors.tolist(), strict=True
    )
    classes = [dict(zip(("name", "value", "interval", "before"), each, strict=True)) for each in columns]
    return model.with_priors(shares), {"rows": rows, "classes": classes}


def _rows_of(data: Dataset) -> Part:
    if (data.is_table or data.in_memory) and (part := data.parts()[0]).case == "row":
        return part
    raise InputError(
        "--priors estimate is for the rows of a table, not for pixels. It assumes that each class looks as it did "
        "in training. Unlabelled cover and changes from place to place break that, and maps get worse. "
        "Give shares such as 'forest=0.6,water=0.4', or leave out --priors."
    )


def _check(model: Model) -> None:
    model.require_probabilities("Estimating the priors")
    # A cap's likelihood ratio weighs the other classes by their priors, and rejection goes by the posteriors.
    if model.rule.threshold and (np.count_nonzero(model.priors) > 2 or model.rule.reject):
        raise InputError(
            "Estimated priors would void this model's calibrated cap on its error rate. Leave out --priors, or "
            "estimate them with a model that has no cap, and give those shares to `posteriori calibrate`."
        )


def _likelihoods(model: Model, part: Part, workers: Workers) -> np.ndarray:
    """The posteriors under equal priors, which are the calibrated likelihoods up to a factor for each row."""
    equal = replace(model, rule=Rule(floor=model.rule.floor)).with_priors(model.priors > 0)
    job, sample = (
        Job(equal, part.reader(model.context), ("probabilities",), np.float64),
        PosteriorSample(equal),
    )
    run(job, part.pieces(model.context), [sample], workers)
    return sample.posteriors


def _cautions(model: Model, shares: np.ndarray, margins: np.ndarray, rows: int) -> list[str]:
    names, found = np.array(model.classes.names), []
    if (uncertain := margins > WIDE).any():
        # Where the classes could be told apart without fail, only this much would remain.
        few_rows = Z * np.sqrt(shares * (1 - shares) / rows).max() > max(WIDE, margins.max() / 2)
        cause = "the classes overlap too much for this many new and training rows"
        if few_rows:
            cause = f"they rest on only {counted(rows, 'row')}"
        found.append(
            f"The estimated priors of {listing(names[uncertain])} are uncertain, by up to "
            f"{min(100 * margins.max(), 100):.0f} points either way, since {cause}. "
            "If you know the shares, give them to --priors."
        )
    if (ruled_out := (model.priors == 0) & (model.totals > 0)).any():
        found.append(
            f"The model gives {listing(names[ruled_out])} a prior of zero, which is not estimated anew."
        )
    if model.rule.threshold:
        found.append("Under the model's cap, the estimated priors change the probabilities but no decision.")
    return found
