"""The class shares of unlabelled rows, by expectation-maximisation (Saerens, Latinne and Decaestecker 2002).

`likelihoods` have a row for each class and a column for each case. A column may be scaled by any number.
"""

import numpy as np

TOLERANCE, MOST_CYCLES = 1e-10, 300


def estimate_shares(likelihoods: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """The shares that make the cases likeliest, with one more case that is divided as the `priors` are.

    That case keeps every share above zero, and leaves the priors as they are where the others say nothing.
    """

    def step(shares: np.ndarray) -> np.ndarray:
        expected = shares * (likelihoods @ (1 / (shares @ likelihoods))) + priors
        return expected / expected.sum()

    def fit(shares: np.ndarray) -> float:
        return np.log(shares @ likelihoods).sum() + priors @ np.log(shares)

    shares = priors
    for _ in range(MOST_CYCLES):
        once = step(shares)
        twice = step(once)
        change, bend = once - shares, twice - 2 * once + shares
        if np.abs(change).max() < TOLERANCE:
            break
        # Where classes overlap, EM creeps. So leap along its path as far as that helps, as SQUAREM does.
        length = np.linalg.norm(change) / max(float(np.linalg.norm(bend)), 1e-15)
        best, to_beat = twice, fit(twice)
        while length > 1.5:
            leap = shares + 2 * length * change + length**2 * bend
            if leap.min() > 0 and fit(leap := step(leap)) >= to_beat:
                best = leap
                break
            length /= 2
        shares = best
    return shares


def standard_errors(likelihoods: np.ndarray, shares: np.ndarray, trained: np.ndarray) -> np.ndarray:
    """Those of estimated shares, from the observed information. `trained` counts each class's training cases.

    As far as classes overlap, the model's own error moves the estimate too, however many new cases there are.
    """
    count = likelihoods.shape[1]
    effective = 1 / (1 / count + np.sum(shares**2 / trained))
    ratios = likelihoods / (shares @ likelihoods)
    # At a share of zero, the slope of the likelihood bounds the share, rather than its curvature.
    slopes = effective * np.maximum(1 - ratios.mean(axis=1), 0)
    inverse = np.linalg.inv(effective * (ratios @ ratios.T) / count + np.diag(1 + slopes**2))
    variances = inverse.diagonal() - inverse.sum(axis=1) ** 2 / inverse.sum()  # since the shares sum to one
    sampling = shares * (1 - shares)
    from_overlap = np.maximum(variances - sampling / effective, 0)
    return np.sqrt(sampling / count + from_overlap)
