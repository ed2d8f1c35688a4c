"""Long work in a process of its own, with progress."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from posteriori.web.worker import Order, Outcome, Progress

# Without the working folder on its path, where a user's file might be named like a module.
COMMAND = [sys.executable, "-P", "-c", "from posteriori.web.worker import main; main()"]
GRACE = 2  # seconds in which a cancelled process may remove its drafts
DIED = "The work ended without a result, perhaps for lack of memory. The terminal may say more."


class Job:
    """`finish` gets the outcome, or None after a cancel. `about` is what the page is to know of it besides."""

    def __init__(self, order: Order, about: dict[str, Any], finish: Callable[[Outcome | None], None]) -> None:
        self._about, self._finish = about, finish
        self._progress, self._outcome, self._cancelled = Progress("Starting"), Outcome(), False
        environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ}
        self._process = subprocess.Popen(
            COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
        self._thread = threading.Thread(target=self._follow, args=[order], daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def cancel(self) -> None:
        if not self.running:
            return
        self._cancelled = True
        assert self._process.stdin is not None
        with suppress(OSError):
            self._process.stdin.close()
        self._thread.join(GRACE)
        self._process.kill()
        self._thread.join()

    def record(self) -> dict[str, Any]:
        ended = "cancelled" if self._cancelled else "failed" if self._outcome.error else "done"
        outcome = {"error": self._outcome.error, "warnings": self._outcome.warnings}
        return (
            self._about | self._progress._asdict() | outcome | {"state": "running" if self.running else ended}
        )

    def _follow(self, order: Order) -> None:
        with suppress(OSError), self._process as process:
            assert process.stdin is not None and process.stdout is not None
            try:
                pickle.dump(order, process.stdin)
                process.stdin.flush()
                while isinstance(message := pickle.load(process.stdout), Progress):
                    self._progress = message
                self._outcome = message
            except EOFError, OSError, ValueError, pickle.UnpicklingError:
                self._outcome = Outcome(error=DIED)
        self._finish(None if self._cancelled else self._outcome)
