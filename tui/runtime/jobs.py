"""Work off the interface's thread, which can be watched, cancelled and abandoned."""

import threading
import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from dtcore.errors import Cancelled, Progress
from tui.runtime.failures import describe

T = TypeVar("T")
Work = Callable[[Progress], T]

LONGEST_WAIT = 0.1


class Priority:
    """Threads share one interpreter, so the workers stand back while the screen is painted."""

    _free = threading.Event()
    _until = 0.0

    @classmethod
    def claim(cls) -> None:
        cls._until = time.monotonic() + LONGEST_WAIT
        cls._free.clear()

    @classmethod
    def release(cls) -> None:
        cls._free.set()

    @classmethod
    def give_way(cls) -> None:
        if (left := cls._until - time.monotonic()) > 0:
            cls._free.wait(left)


class Job(Generic[T]):
    """It runs in a daemon thread, so quitting never waits for it."""

    def __init__(self, key: object, doing: str) -> None:
        self.key, self.doing, self.done = key, doing, 0.0
        self.value: T | None = None
        self.error: str | None = None
        self.cancelled = False
        self.began = time.monotonic()
        self.ended = threading.Event()

    @property
    def running(self) -> bool:
        return not (self.cancelled or self.ended.is_set())

    def report(self, doing: str, done: float) -> None:
        Priority.give_way()
        if self.cancelled:
            raise Cancelled
        if doing:
            self.doing, self.done = doing, done

    def run(self, work: Work[T], earlier: threading.Event | None, tell: Callable[[], None]) -> None:
        try:
            if earlier:  # so that a held key cannot pile threads up
                earlier.wait()
            self.report("", 0)
            self.value = work(self.report)
        except Cancelled:
            pass
        except Exception as error:
            self.error = describe(error)
        self.ended.set()
        tell()


class Jobs:
    """Each lane has one job at a time. A result counts only while its job is its lane's latest."""

    def __init__(
        self, post: Callable[[Callable[[], None]], object], changed: Callable[[], None]
    ) -> None:
        """`post` runs a function on the interface's thread."""
        self._post, self._changed = post, changed
        self._lanes: dict[str, Job[Any]] = {}
        self._then: dict[Job[Any], Callable[[Job[Any]], None]] = {}
        self._needed: set[str] = set()
        self.patience = 0.0
        """How long to wait for a result before drawing without it. It spares a flicker."""

    @property
    def running(self) -> list[Job[Any]]:
        return [job for job in self._lanes.values() if job.running or job in self._then]

    def get(self, lane: str) -> Job[Any] | None:
        return self._lanes.get(lane)

    def busy(self, lane: str) -> bool:
        return self._lanes.get(lane) in self._then

    def working(self, *lanes: str) -> bool:
        return any(job.running for lane in lanes if (job := self._lanes.get(lane)))

    def start(self, lane: str, doing: str, work: Work[T], then: Callable[[Job[T]], None]) -> None:
        """Do something once. `then` gets the finished job, unless it was cancelled."""
        job = self._begin(lane, None, doing, work)
        self._then[job] = then
        if job.ended.wait(self.patience):
            self._then.pop(job)(job)

    def need(self, lane: str, key: object, doing: str, work: Work[T]) -> T | None:
        """The result for this key if there is one yet. Otherwise the work for it begins."""
        self._needed.add(lane)
        job = self._lanes.get(lane)
        if job is None or job.key != key:
            job = self._begin(lane, key, doing, work)
            job.ended.wait(self.patience)
        return job.value if job.ended.is_set() and not job.cancelled else None

    def drop_unneeded(self) -> None:
        """Stop the work for results that nothing has asked for since the last call."""
        for lane, job in list(self._lanes.items()):
            if job.key is not None and job.running and lane not in self._needed:
                job.cancelled, job.key = True, object()
        self._needed = set()

    def cancel(self) -> bool:
        running = self.running
        for job in running:
            job.cancelled = True
            self._then.pop(job, None)
        return bool(running)

    def resume(self) -> None:
        """Let cancelled results be worked out again."""
        for job in self._lanes.values():
            if job.cancelled and job.key is not None:
                job.key = object()

    def _begin(self, lane: str, key: object, doing: str, work: Work[T]) -> Job[T]:
        job: Job[T] = Job(key, doing)
        earlier, self._lanes[lane] = self._lanes.get(lane), job
        if earlier:
            earlier.cancelled = True
            self._then.pop(earlier, None)

        def finish() -> None:
            if then := self._then.pop(job, None):
                then(job)
            if not job.cancelled:
                self._changed()

        arguments = work, earlier and earlier.ended, lambda: self._post(finish)
        threading.Thread(target=job.run, args=arguments, daemon=True).start()
        return job
