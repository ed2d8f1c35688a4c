"""Running blocks on a Dask cluster. Workers read and score; the results return in order, to one writer."""

import pickle
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from posteriori.errors import InputError, MissingFileError
from posteriori.io.raster.files import configure_process, gdal
from posteriori.threads import Workers, in_order

CONNECT, PATIENCE = 5, 30  # seconds to wait for the scheduler, and for a worker while there is none
MOST_THREADS = 32  # here, that each feed the cluster an image of a folder


class ClusterError(InputError):
    """The cluster is at fault, so no other input would fare better."""


class Cluster(Workers):
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self.slots = self._await_workers()
        super().__init__(min(self.slots, MOST_THREADS))
        self._check_versions()

    def map[Task, Result](
        self, work: Callable[[Task], Result], tasks: Iterable[Task], together: int = 1
    ) -> Generator[Result]:
        import cloudpickle

        # Unlike scattered data, the result of a task is made again when its worker dies.
        job, rest = self._client.submit(_Job, cloudpickle.dumps(work), pure=False), iter(tasks)

        def submit(batch: list[Task]) -> Any:
            return self._client.submit(_run, job, pickle.dumps(batch), pure=False)

        batches = iter(lambda: list(islice(rest, together)), [])
        with closing(in_order(submit, batches, 2 * self.slots + 1, self._result)) as results:
            for batch in results:
                yield from batch

    def share(self) -> Workers:
        return self

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        try:
            done = threading.Event()
            future.add_done_callback(lambda _: done.set())
            while not done.wait(1):  # Dask itself would wait for ever, once the last worker is gone
                self.slots = self._await_workers()
            result = future.result()
        except KilledWorker:
            raise ClusterError("Several workers died on one block. Give them more memory.") from None
        except ImportError as error:
            raise ClusterError(f"A worker lacks '{error.name}'. Install the same packages there.") from None
        except CancelledError, OSError:
            raise ClusterError(f"The scheduler at '{self._address}' was lost. Start it again.") from None
        if isinstance(result, InputError):
            raise result
        return result

    def _await_workers(self) -> int:
        """How many threads they have in all."""
        deadline = time.monotonic() + PATIENCE
        while not (slots := sum(self._client.nthreads().values())):
            if time.monotonic() > deadline:
                raise ClusterError(f"The scheduler has no workers. Start one: dask worker {self._address}")
            time.sleep(0.1)
        return slots

    def _check_versions(self) -> None:
        def installed() -> str | None:  # nested, so that it travels whole to where the package is missing
            try:
                return __import__("posteriori").__version__
            except ImportError:
                return None

        own, found = installed(), {"The scheduler": self._client.run_on_scheduler(installed)}
        on_workers = self._client.run(installed, on_error="ignore")
        found |= {f"The worker {address}": version for address, version in on_workers.items()}
        for who, version in found.items():
            if version != own:
                has = f"has Posteriori {version}" if version else "lacks Posteriori"
                raise ClusterError(f"{who} {has}. Install 'posteriori[dask]=={own}' there.")


@contextmanager
def start_workers(threads: int | None = None, address: str | None = None) -> Iterator[Workers]:
    """Threads or, given an address, the cluster there; and GDAL's settings for as long as they work."""
    # Once it has freed this much, glibc keeps a block's memory for the next, and saves a page fault on each page.
    np.empty(32_000_000, np.uint8)
    with gdal():
        if address is None:
            yield Workers(threads)
        else:
            with closing(_connect(address)) as client:
                yield Cluster(client, address)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ClusterError("--scheduler needs Dask. Run: pip install 'posteriori[dask]'") from None
    try:
        return Client(address, timeout=CONNECT, set_as_default=False)
    except OSError, ValueError, TypeError:
        raise ClusterError(
            f"No Dask scheduler answers at '{address}'. Give the address that `dask scheduler` prints, "
            "such as tcp://host:8786."
        ) from None


class _Job:
    """Work that is unpacked once on each worker, by the first task, which can report what goes wrong."""

    def __init__(self, packed: bytes) -> None:
        self._packed = packed

    @cached_property
    def work(self) -> Callable[[Any], Any]:
        configure_process()
        return pickle.loads(self._packed)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Job, (self._packed,)


def _run(job: _Job, batch: bytes) -> list[Any] | InputError:
    """A mistake is returned, since Dask would log a raised one with its traceback."""
    try:
        return [job.work(task) for task in pickle.loads(batch)]
    except (MissingFileError, OSError) as error:
        return ClusterError(f"On a worker: {error} Every worker needs the inputs, at the same paths.")
    except InputError as error:
        return InputError(str(error))
