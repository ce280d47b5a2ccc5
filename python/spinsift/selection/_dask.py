"""The one class that needs Dask, apart so that Dask is imported only where it is in use."""

from distributed import WorkerPlugin


class Holder(WorkerPlugin):
    """Keeps data on a worker."""

    def __init__(self, data: object) -> None:
        self.data = data
