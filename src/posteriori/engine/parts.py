"""One part through the loop, with its checks."""

from posteriori.data.dataset import Part
from posteriori.engine.loop import Job, Sink, Summing, run
from posteriori.engine.sinks.counts import Counts
from posteriori.engine.sinks.shift import Watch
from posteriori.engine.sinks.sieve import SieveSink
from posteriori.engine.sizes import MinSize
from posteriori.errors import warn
from posteriori.model import Model
from posteriori.threads import Workers


def run_part(
    model: Model,
    part: Part,
    layers: tuple[str, ...],
    min_size: MinSize | None,
    sinks: list[Sink],
    workers: Workers,
    shown: bool,
    summing: Summing | None = None,
) -> Counts:
    """A scene is checked against the training data before the work, and a table after it."""
    warnings, counts, watch = part.check(model), Counts(model, part), Watch()
    sinks = [*sinks, counts]
    if min_size is not None:
        pixels = min_size.pixels(part)
        assert part.grid is not None
        sinks = [SieveSink(pixels, part.grid, model.classes.codes.outcomes, sinks)]
    job = Job(model, part.reader_of_all(model.context), layers, part.precision, summing)
    run(job, part.pieces(model.context), [*sinks, watch], workers, shown)
    for message in part.check(model, watch.looks) if watch.looks else warnings:
        warn(message)
    return counts
