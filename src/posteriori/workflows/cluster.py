"""Running blocks on a Dask cluster. Workers read and score; the results return in order, to one writer."""

import os
import pickle
import re
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from functools import cached_property
from itertools import islice
from typing import Any

from posteriori.errors import InputError
from posteriori.io.rasters import configure_process
from posteriori.model.threads import Result, Task, in_order, on_threads

CONNECT, PATIENCE = 5, 30  # seconds to wait for the scheduler, and for a worker while there is none


class ClusterError(InputError):
    """The cluster is at fault, so no other input would fare better."""


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self.slots = self._await_workers()
        self._check_versions()

    def map(
        self, work: Callable[[Task], Result], tasks: Iterable[Task], together: int = 1
    ) -> Generator[Result, None, None]:
        """As `on_threads`. Tasks travel `together`, where one is too short to be worth the trip."""
        import cloudpickle

        # Unlike scattered data, the result of a task is made again when its worker dies.
        job, rest = self._client.submit(_Job, cloudpickle.dumps(work), pure=False), iter(tasks)

        def submit(batch: list[Task]) -> Any:
            return self._client.submit(_run, job, pickle.dumps(batch), pure=False)

        batches = iter(lambda: list(islice(rest, together)), [])
        with closing(in_order(submit, batches, 2 * self.slots + 1, self._result)) as results:
            for batch in results:
                yield from batch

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
        except (CancelledError, OSError):
            raise ClusterError(f"The scheduler at '{self._address}' was lost. Start it again.") from None
        if isinstance(result, InputError):
            raise result
        return result

    def _await_workers(self) -> int:
        """How many threads they have in all."""
        deadline = time.monotonic() + PATIENCE
        while not (slots := sum(self._client.nthreads().values())):
            if time.monotonic() > deadline:
                raise ClusterError(
                    f"The scheduler has no workers. Start some with `dask worker {self._address}`."
                )
            time.sleep(0.1)
        return slots

    def _check_versions(self) -> None:
        def installed() -> str | None:  # nested, so that it travels whole to where the package is missing
            try:
                return __import__("posteriori").__version__
            except ImportError:
                return None

        own, found = installed(), {"The scheduler": self._client.run_on_scheduler(installed)}
        found |= {
            f"The worker {at}": each for at, each in self._client.run(installed, on_error="ignore").items()
        }
        for who, version in found.items():
            if version != own:
                has = f"has Posteriori {version}" if version else "lacks Posteriori"
                raise ClusterError(f"{who} {has}. Install 'posteriori[dask]=={own}' there.")


@contextmanager
def connect(address: str | None) -> Iterator[Cluster | None]:
    """The cluster at an address, if one is given."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise ClusterError("--scheduler needs Dask. Run: pip install 'posteriori[dask]'") from None
    try:
        client = Client(address, timeout=CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError):
        raise ClusterError(
            f"No Dask scheduler answers at '{address}'. Give the address that `dask scheduler` prints, "
            "such as tcp://host:8786."
        ) from None
    with closing(client):
        yield Cluster(client, address)


def spread(
    work: Callable[[Task], Result],
    tasks: Iterable[Task],
    threads: int | None,
    cluster: Cluster | None,
    together: int = 1,
) -> Generator[Result, None, None]:
    return on_threads(work, tasks, threads) if cluster is None else cluster.map(work, tasks, together)


def absolute(path: Any) -> Any:
    """A local path as a worker in another folder must know it. A mask's may end in values: "scl.tif=3,8"."""
    if not isinstance(path, str | os.PathLike):
        return path
    names = os.fspath(path), re.sub(r" *=[-\d, ]+$", "", os.fspath(path))
    return os.path.join(os.getcwd(), path) if any(map(os.path.exists, names)) else path  # noqa: PTH109, PTH118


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
    except (InputError, OSError) as error:
        if isinstance(error, OSError) or str(error).startswith(("There is no file", "Cannot open")):
            return ClusterError(f"On a worker: {error} Every worker needs the inputs, at the same paths.")
        return InputError(str(error))
