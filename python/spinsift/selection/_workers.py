"""Running tasks on one set of data through joblib."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any, Generic, Self, TypeVar

import joblib
from sklearn.utils.parallel import Parallel, delayed

Data = TypeVar("Data")
Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers(Generic[Data]):
    """The workers of joblib's active back end, each of which can read ``data``.

    Use it as a context manager: the workers, and their copies of the data, last until it ends.
    """

    def __init__(self, data: Data, n_jobs: int | None) -> None:
        self.count: int = joblib.effective_n_jobs(n_jobs)
        self._data: Any = data
        self._n_jobs = n_jobs
        self._parallel: Any = None
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        backend = active_backend()
        client = getattr(backend, "client", None)
        if self.count == 1 and client is None:
            return self
        with ExitStack() as stack:
            if client is not None:
                self._data = _OnDaskWorkers(client, self._data)
                stack.callback(client.unregister_worker_plugin, self._data.name)
            streams = getattr(backend, "supports_return_generator", False)
            return_as = "generator" if streams else "list"
            parallel = Parallel(self._n_jobs, batch_size=1, return_as=return_as)
            self._parallel = stack.enter_context(parallel)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def map(self, task: Callable[[Data, Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield ``task(data, item)`` for each item, in order."""
        if self._parallel is None:
            return (task(self._data, item) for item in items)
        return iter(self._parallel(delayed(_run)(task, self._data, item) for item in items))


def active_backend() -> Any:
    """The back end that joblib would use here."""
    return joblib.parallel.get_active_backend()[0]


class _OnDaskWorkers:
    """Stands in a task for data that every worker of a Dask cluster holds.

    joblib would scatter the data anew for each batch, and lose it with the worker that holds it.
    The scheduler keeps a plugin and gives it once to each worker, including one that starts later.
    """

    def __init__(self, client: Any, data: object) -> None:
        from spinsift.selection._dask import Holder

        self.name = f"spinsift-{uuid.uuid4().hex}"
        # With one worker left, joblib runs tasks in the calling process.
        self._local = data
        client.register_plugin(Holder(data), name=self.name)

    def __getstate__(self) -> dict[str, object]:
        return {"name": self.name, "_local": None}

    def fetch(self) -> Any:
        from distributed import get_worker

        if self._local is not None:
            return self._local
        holder: Any = get_worker().plugins[self.name]
        return holder.data


def _run(task: Callable[[Any, Item], Result], data: object, item: Item) -> Result:
    if not isinstance(data, _OnDaskWorkers):
        return task(data, item)
    # The cluster is already busy with this task's siblings.
    with joblib.parallel_config(backend="sequential"):
        return task(data.fetch(), item)
