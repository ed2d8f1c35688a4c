"""One part through the loop, with its checks."""

from posteriori.data.dataset import Part
from posteriori.engine.loop import Job, Sink, run
from posteriori.engine.sinks.counts import Counts
from posteriori.engine.sinks.shift import Watch
from posteriori.errors import warn
from posteriori.model import Model
from posteriori.threads import Workers


def run_part(
    model: Model, part: Part, layers: tuple[str, ...], sink: Sink, workers: Workers, shown: bool
) -> Counts:
    """A scene is checked against the training data before the work, and a table after it."""
    warnings, counts, watch = part.check(model), Counts(model, part), Watch()
    job = Job(model, part.reader_of_all(model.context), layers, part.precision)
    run(job, part.pieces(model.context), [sink, counts, watch], workers, shown)
    for message in part.check(model, watch.looks) if watch.looks else warnings:
        warn(message)
    counts.warn()
    return counts
