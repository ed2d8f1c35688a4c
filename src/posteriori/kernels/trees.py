"""Trees: many rows go down one together, without branches, so that the processor overlaps their steps."""

import math

import numpy as np

from posteriori.kernels.lanes import Array

FIRST_STEPS, STEPS = 6, 3  # down a tree, before the rows that have arrived are set aside
CHECKS = 5  # trees between two looks at whether a row is settled
TIE = 1e-9  # a lead below this share of the votes may be rounding


def _descend(x: Array, links: Array, thresholds: Array, space: Array, count: int, root: Array) -> None:
    """Take the first `count` open rows to their leaves. A leaf leads to itself, so spare steps do no harm."""
    open_rows, rows, nodes, leaves = space[0], space[1], space[2], space[3]
    for i in range(count):
        rows[i], nodes[i] = open_rows[i], root
    steps = FIRST_STEPS
    while count:
        for _ in range(steps):
            for i in range(count):
                node = nodes[i]
                nodes[i] = links[node, 1] + np.uint32(x[rows[i], links[node, 0]] > thresholds[node])
        kept = np.uint32(0)
        for i in range(count):
            row, node = rows[i], nodes[i]
            rows[kept], nodes[kept], leaves[row] = row, node, node
            kept = np.uint32(kept + np.uint32(links[node, 1] != node))
        count, steps = int(kept), STEPS


def _unsettled(totals: Array, weights: Array, left: int, rows: Array, count: int) -> int:
    """Keep the rows in which so many more votes could change the leader."""
    kept = 0
    for i in range(count):
        row, best, rivals = rows[i], 0.0, 0
        for k in range(len(weights)):
            best = max(best, totals[row, k] * weights[k])
        for k in range(len(weights)):
            rivals += int((totals[row, k] + left) * weights[k] >= best * (1 - 2 * TIE))
        rows[kept] = row
        kept += int(rivals > 1)
    return kept


def vote(
    x: Array,
    roots: Array,
    links: Array,
    thresholds: Array,
    ballots: Array,
    starts: Array,
    classes: Array,
    votes: Array,
    weights: Array,
    space: Array,
    totals: Array,
) -> None:
    """Add each tree's votes. `links` are a node's feature and first child, and `ballots` a leaf's run of votes."""
    size = space.shape[1]
    for first in range(0, len(x), size):
        block, own = x[first : first + size], totals[first : first + size]
        count = len(block)
        for i in range(count):
            space[0, i] = i
        for tree in range(len(roots)):
            if len(weights) and 2 * tree > len(roots) and (tree - len(roots) // 2) % CHECKS == 1:
                count = _unsettled(own, weights, len(roots) - tree, space[0], count)
            _descend(block, links, thresholds, space, count, roots[tree])
            for i in range(count):
                row = space[0, i]
                ballot = ballots[space[3, row]]
                entry, stop = starts[ballot], starts[np.uint32(ballot + 1)]
                while entry < stop:
                    own[row, classes[entry]] += votes[entry]
                    entry = np.uint32(entry + 1)


def elect(totals: Array, weights: Array, norms: Array, codes: Array, labels: Array, sure: Array) -> None:
    """The class with the most weighted votes. A near tie is unsure, and so is a row with a gap or an extreme value."""
    for i in range(len(totals)):
        best, second, winner = -math.inf, -math.inf, 0
        for k in range(len(weights)):
            total = totals[i, k] * weights[k]
            winner = k if total > best else winner
            best, second = max(best, total), max(second, min(best, total))
        labels[i] = codes[winner]
        sure[i] = best - second > TIE * best and norms[i] < 1e70
