"""The process that trains and maps, so that the page stays quick and a cancel takes effect at once."""

import os
import pickle
import signal
import sys
import threading
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from posteriori.atomic import abandon
from posteriori.commands.classify import classify
from posteriori.commands.train import TrainJob
from posteriori.densities import Sample
from posteriori.errors import InputError, PosterioriWarning
from posteriori.progress import listener
from posteriori.training.validation import about_suspects
from posteriori.web.fits import Evidence

SCORED_PIXELS = 10_000  # of a class, by which another rule is judged


class Progress(NamedTuple):
    doing: str
    done: int = 0
    total: int | None = None


class Outcome(NamedTuple):
    evidence: Evidence | None = None
    warnings: tuple[str, ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class Order:
    """What to train, and then the file of a model with the arguments by which to `classify` with it."""

    training: TrainJob | None
    mapping: tuple[Path, dict[str, Any]] | None = None

    def run(self) -> Outcome:
        evidence = None
        if self.training is not None:
            model, held_out, _, scored = self.training.run()
            listed = about_suspects(held_out["suspects"]) if held_out else []  # the page has its own list
            cautions = [each for each in model.summary["warnings"] if each not in listed]
            rows = Sample.of(scored.rows, SCORED_PIXELS).rows if scored else None
            evidence = Evidence(cautions, model, rows, held_out)
        with warnings.catch_warnings(record=True, action="always", category=PosterioriWarning) as caught:
            if self.mapping is not None:
                classify(self.mapping[0], **self.mapping[1])
        said = (str(each.message) for each in caught if each.category is PosterioriWarning)
        return Outcome(evidence, tuple(dict.fromkeys(said)))


def main() -> None:
    """Reads an `Order`, and writes its `Progress` and `Outcome`. It stops when its input is closed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not get among the answers
    order = pickle.load(sys.stdin.buffer)
    # On Windows, a thread that waits on standard input blocks each library that looks at it while loading.
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def stop_with_the_studio() -> None:
        os.read(lifeline, 1)
        abandon()
        os._exit(1)

    def answer(message: Progress | Outcome) -> None:
        pickle.dump(message, answers)
        answers.flush()

    threading.Thread(target=stop_with_the_studio, daemon=True).start()
    listener.set(lambda *progress: answer(Progress(*progress)))
    try:
        answer(order.run())
    except (InputError, OSError) as error:
        answer(Outcome(error=str(error)))
    except MemoryError:
        answer(Outcome(error="There is not enough memory. Use fewer bands or classes."))
