"""Running batches on a Dask cluster."""

import queue
import time
import uuid
import warnings
from concurrent.futures import CancelledError
from typing import Any

from uproc.montecarlo.running.replicates import Batch, Job, Outcome, one_thread
from uproc.montecarlo.running.shipping import pack, unpack
from uproc.montecarlo.running.workers import POLL_SECONDS

_RECOUNT_SECONDS = 2.0
_LOST = "the connection to the Dask scheduler was lost; run again to go on from what was saved"


class Cluster:
    """Runs one batch on each thread of the cluster. Results come back here to be saved."""

    batch_seconds = 0.5

    def __init__(self, job: Job, client: Any) -> None:
        self._client, self._token = client, uuid.uuid4().hex
        # A task, unlike scattered data, outlives the worker that holds it.
        self._packed = client.submit(bytes, pack(job, neighbours=True), pure=False)
        self._busy: dict[str, tuple[Any, Batch]] = {}
        self._finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._threads, self._counted_at = 1, -_RECOUNT_SECONDS

    def count(self) -> int:
        if self._client.status != "running":
            raise ConnectionError(_LOST)
        if time.monotonic() > self._counted_at + _RECOUNT_SECONDS:  # Workers come and go.
            threads = sum(self._client.nthreads().values())
            if self._threads and not threads:
                warnings.warn("the Dask cluster has no workers; waiting for one", stacklevel=2)
            self._threads, self._counted_at = threads, time.monotonic()
        return max(self._threads, 1)

    def submit(self, batch: Batch) -> None:
        future = self._client.submit(_run, self._token, self._packed, batch, pure=False)
        self._busy[future.key] = future, batch
        future.add_done_callback(self._finished.put)

    def collect(self) -> tuple[Batch, Outcome | None] | None:
        from distributed import KilledWorker

        try:
            future = self._finished.get(timeout=POLL_SECONDS)
        except queue.Empty:
            return None
        _, batch = self._busy.pop(future.key)
        try:
            return batch, future.result()
        except KilledWorker:
            return batch, None
        except CancelledError:
            raise ConnectionError(_LOST) from None

    def close(self) -> None:
        if self._client.status == "running":
            self._client.cancel([self._packed, *(future for future, _ in self._busy.values())])


def _run(token: str, packed: bytes, batch: Batch) -> Outcome:
    job = unpack(token, packed)
    assert job is not None
    with one_thread():
        return job.run(batch)
