"""Adam's steps for a network of one hidden layer. Lanes run along a layer's outputs.

A layer's weights have a row for each input, and a last one for the biases, whose input is 1.
"""

from posteriori.kernels.elementary import exp, larger, smaller
from posteriori.kernels.lanes import Array, fetch, full, put, sqrt, where, width

MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.999, 1e-8


def _multiply(left: Array, right: Array, columns: int, out: Array) -> None:
    """Some columns of a matrix product. Four rows share each fetch; the last may be done again."""
    last = left.shape[0] - 1
    for a in range(0, last + 1, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for j in range(0, columns, width(right)):
            first, second, third, fourth = full(out, 0.0), full(out, 0.0), full(out, 0.0), full(out, 0.0)
            for k in range(left.shape[1]):
                lanes = fetch(right, (k, j))
                first += left[a, k] * lanes
                second += left[b, k] * lanes
                third += left[c, k] * lanes
                fourth += left[d, k] * lanes
            put(out, (a, j), first)
            put(out, (b, j), second)
            put(out, (c, j), third)
            put(out, (d, j), fourth)


def _to_errors(scores: Array, i: int, classes: int, truth: int) -> None:
    """A row's posteriors less its target. Of two classes the first has no weights, and so gets no error."""
    top = scores[i, 0]
    for k in range(1, classes):
        top = max(top, scores[i, k])
    for j in range(0, classes, width(scores)):
        put(scores, (i, j), exp(larger(smaller(fetch(scores, (i, j)) - top, 0.0), -30.0), scores))
    total = scores[i, 0]
    for k in range(1, classes):
        total += scores[i, k]
    for j in range(0, classes, width(scores)):
        put(scores, (i, j), fetch(scores, (i, j)) / total)
    scores[i, truth] -= 1.0
    if classes == 2:
        scores[i, 0] = 0.0


def _move(layer: Array, columns: int, penalty: float, rows: int, size: float) -> None:
    """`layer` holds the weights, the gradient's sum over some rows, and its running mean and square."""
    inputs = layer.shape[1] - 1
    for k in range(inputs + 1):
        for j in range(0, columns, width(layer)):
            weights, mean, square = fetch(layer, (0, k, j)), fetch(layer, (2, k, j)), fetch(layer, (3, k, j))
            gradient = (fetch(layer, (1, k, j)) + (penalty if k < inputs else 0.0) * weights) * (1.0 / rows)
            mean += (1 - MEAN_DECAY) * (gradient - mean)
            square += (1 - SQUARE_DECAY) * (gradient * gradient - square)
            put(layer, (0, k, j), weights - size * mean / (sqrt(square) + EPSILON))
            put(layer, (2, k, j), mean)
            put(layer, (3, k, j), square)


def adam(
    X: Array,
    y: Array,
    order: Array,
    starts: Array,
    sizes: Array,
    penalty: float,
    inner: Array,
    outer: Array,
    x: Array,
    hidden: Array,
    errors: Array,
    back: Array,
    turned: Array,
) -> None:
    """A step of each size, on the rows of the `order` from each start. The last five arguments are room."""
    units, classes = outer.shape[1] - 1, len(turned)
    for step in range(len(sizes)):
        batch = order[starts[step] : starts[step + 1]]
        n = len(batch)
        for i in range(n):
            for k in range(X.shape[1]):
                x[i, k] = X[batch[i], k]
        _multiply(x[:n], inner[0], units, hidden)
        for i in range(n):
            for j in range(0, units, width(hidden)):
                put(hidden, (i, j), larger(fetch(hidden, (i, j)), 0.0))
            hidden[i, units] = 1.0
        _multiply(hidden[:n, : units + 1], outer[0], classes, errors)
        for i in range(n):
            _to_errors(errors, i, classes, y[batch[i]])
        _multiply(hidden[:n, : units + 1].T, errors, classes, outer[1])
        for k in range(classes):
            for j in range(units):
                turned[k, j] = outer[0, j, k]
        _multiply(errors[:n, :classes], turned, units, back)
        for i in range(n):
            for j in range(0, units, width(back)):
                put(back, (i, j), where(fetch(hidden, (i, j)) > 0.0, fetch(back, (i, j)), 0.0))
        _multiply(x[:n].T, back, units, inner[1])
        _move(inner, units, penalty, n, sizes[step])
        _move(outer, classes, penalty, n, sizes[step])
