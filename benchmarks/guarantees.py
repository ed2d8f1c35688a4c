"""Do the caps hold? A seeded simulation: `python -m benchmarks.guarantees [--runs N]`.

Each run calibrates on units drawn with replacement from a fixed population, so its true error rate is known exactly.
"""

import argparse
from typing import NamedTuple

import numpy as np
from scipy import stats
from sklearn.linear_model import LogisticRegression

import posteriori as po
from posteriori.data.labelled import Labelled
from posteriori.densities import Rows
from posteriori.model.external import External
from posteriori.training.calibration import calibrate

CAP = DELTA = 0.05
UNITS, POPULATION = 200, 20_000  # of each class
SCENARIOS = "independent", "tied", "saturated", "grouped"
ERRORS = "false_alarm", "miss"


class Result(NamedTuple):
    exceeded: float  # the share of runs in which `probable` broke its cap
    power: float  # one minus its other error
    reference_power: float  # that of the order statistic on one random row a group
    average_rate: float  # the mean true rate under `average`
    average_error: float  # and the standard error of that
    empirical_exceeded: float


def population(scenario, rng):
    """A model, rows, their classes, and the sizes of the groups that the rows lie in, in order."""
    sizes = rng.geometric(1 / 12, 2 * POPULATION) if scenario == "grouped" else np.ones(2 * POPULATION, int)
    y = np.repeat(np.arange(2 * POPULATION) // POPULATION, sizes)
    X = rng.normal(size=(len(y), 1))
    if scenario == "grouped":
        # Rows of a group are much alike, and small groups are harder, so that pooling rows would mislead.
        shifts = rng.normal(size=len(sizes)) * np.where(sizes < 6, 1.3, 0.7)
        X = 0.45 * X + np.repeat(shifts, sizes)[:, None]
    X += 2 * y[:, None] - 1
    if scenario == "tied":
        X = (rng.random((len(y), 6)) < np.where(y, 0.75, 0.3)[:, None]).astype(float)
        return po.BayesClassifier(po.Bernoulli()).fit(X, y).model_, X, y, sizes
    if scenario == "saturated":
        steep = LogisticRegression().fit(X, y)
        steep.coef_ *= 18  # half of the positives get a probability of exactly one
        return External.of(steep), X, y, sizes
    return po.BayesClassifier("maxlik").fit(X, y).model_, X, y, sizes


def simulate(scenario, error, runs, seed=0):
    rng = np.random.default_rng([seed, SCENARIOS.index(scenario), ERRORS.index(error)])
    model, X, y, sizes = population(scenario, rng)
    starts, shares = sizes.cumsum() - sizes, np.repeat(1 / sizes, sizes) / POPULATION
    sign, risky = (-1, 1) if error == "miss" else (1, 0)

    def draw():
        units = rng.integers(POPULATION, size=(2, UNITS)) + np.array([[0], [POPULATION]])
        counts = sizes[units.ravel()]
        places = np.repeat(starts[units.ravel()] - (counts.cumsum() - counts), counts) + np.arange(
            counts.sum()
        )
        rows = Rows(X[places], y[places], np.ones(len(places)), 2, np.repeat(np.arange(2 * UNITS), counts))
        return units[risky], Labelled.of(rows, model.features, model.classes)

    def capped(data, control):
        return calibrate(model, data, po.NeymanPearson(1, control=control, **{error: CAP}), rng)

    # Turned so that a high score is the capped error.
    scores = sign * capped(draw()[1], "empirical").decide(X, np.arange(2), ratios=True).ratios
    tails = []
    for side in y == risky, y != risky:
        order = np.argsort(scores[side])
        tails.append((scores[side][order], np.r_[shares[side][order][::-1].cumsum()[::-1], 0]))

    def rate_and_power(threshold):
        return [above[np.searchsorted(ranked, threshold, side="right")] for ranked, above in tails]

    k = np.argmax(stats.binom.sf(np.arange(UNITS), UNITS, 1 - CAP) <= DELTA)
    found = np.empty((runs, 4, 2))
    for run in found:
        units, data = draw()
        own = [
            sign * capped(data, each).rule.threshold.value for each in ("probable", "average", "empirical")
        ]
        reference = np.sort(scores[starts[units] + rng.integers(sizes[units])])[k]
        run[:] = [rate_and_power(each) for each in (*own, reference)]
    rates, powers = found.T
    return Result(
        np.mean(rates[0] > CAP + 1e-9),
        powers[0].mean(),
        powers[3].mean(),
        rates[1].mean(),
        rates[1].std() / np.sqrt(runs),
        np.mean(rates[2] > CAP + 1e-9),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    print(f"A cap of {CAP:.0%}, delta {DELTA:.0%}, {UNITS} units of each class, {runs:,} runs.\n")
    print(
        "| Scores | Cap on | `probable` over the cap | Its power | Order statistic's power "
        "| `average` mean rate | `empirical` over the cap |\n|---|---|---|---|---|---|---|"
    )
    for scenario in SCENARIOS:
        for error in ERRORS:
            r = simulate(scenario, error, runs)
            print(
                f"| {scenario} | {error.replace('_', ' ')} | {r.exceeded:.1%} | {r.power:.1%} "
                f"| {r.reference_power:.1%} | {r.average_rate:.2%} ± {r.average_error:.2%} "
                f"| {r.empirical_exceeded:.1%} |"
            )


if __name__ == "__main__":
    main()
