"""Work off the interface's thread, which can be watched, cancelled and abandoned."""

import asyncio
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from textual.message_pump import MessagePump

from dtcore import progress
from dtcore.errors import QueryFailed
from tui.runtime.failures import describe

T = TypeVar("T")
Work = Callable[[], T]

LONGEST_WAIT = 0.1


def after(seconds: float, node: MessagePump, callback: Callable[[], object]) -> asyncio.TimerHandle:
    """Have a screen or the app call something later.

    Textual's `set_timer` never fires if a worker holds the interpreter for its whole delay just as
    it starts, since it then skips its only tick.
    """
    return asyncio.get_running_loop().call_later(seconds, node.call_later, callback)


class Pending(Exception):
    """An action needs a result that has not arrived. Its screen runs it again when one has."""


class Priority:
    """The screen's right of way: threads share one interpreter, so workers wait for a frame."""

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


@dataclass(frozen=True, eq=False)
class Task(Generic[T]):
    """A description of background work. Making one starts nothing."""

    lane: str
    key: object
    """All that the result depends on, so that a stale result is never taken for it."""
    doing: str
    """A word or two for the progress bar."""
    work: Work[T]


class Job(Generic[T]):
    """One run of some work. It has a daemon thread, so quitting never waits for it."""

    def __init__(self, key: object, doing: str) -> None:
        self.key, self.doing, self.done = key, doing, 0.0
        self.value: T | None = None
        self.error: str | None = None
        self.query_failed = False
        self.cancelled = False
        self.began = time.monotonic()
        self.ended = threading.Event()
        self.delivered = False
        """Whether the interface's thread has taken the outcome. It never changes within a frame."""

    @property
    def running(self) -> bool:
        return not (self.cancelled or self.delivered)

    def report(self, doing: str, done: float) -> None:
        Priority.give_way()
        if self.cancelled:
            raise progress.Cancelled
        if doing:
            self.doing, self.done = doing, done

    def run(self, work: Work[T], earlier: threading.Event | None, tell: Callable[[], None]) -> None:
        try:
            if earlier:  # so that a held key cannot pile threads up
                earlier.wait()
            self.report("", 0)
            with progress.watching(self.report):
                self.value = work()
        except progress.Cancelled:
            pass
        except Exception as error:
            self.error, self.query_failed = describe(error), isinstance(error, QueryFailed)
        self.ended.set()
        tell()


class Jobs:
    """A screen's background work, in lanes. A new job cancels the one before it in its lane.

    Only `start` and `request` begin work or wait for it. Where a method takes a task, `None`
    stands for nothing to work out.
    """

    def __init__(
        self,
        post: Callable[[Callable[[], None]], object],
        changed: Callable[[], None],
        failed: Callable[[str], None] = lambda _: None,
    ) -> None:
        """`post` runs a function on the interface's thread, and `changed` hears of each outcome.

        `failed` hears why work that was started failed. Of a task's failures it hears only a
        query's, and that once, however many panels wait for the task.
        """
        self._post, self._changed, self._failed = post, changed, failed
        self._lanes: dict[str, Job[Any]] = {}
        self._then: dict[str, tuple[Callable[[Any], object], Callable[[str], object]]] = {}
        self._requested: set[str] = set()
        self.patience = 0.0
        """How long to wait for a new job before going on without it. It spares a flicker."""

    # Reading

    @property
    def running(self) -> list[Job[Any]]:
        return [job for job in self._lanes.values() if job.running]

    def get(self, lane: str) -> Job[Any] | None:
        return self._lanes.get(lane)

    def busy(self, lane: str) -> bool:
        return lane in self._lanes and self._lanes[lane].running

    def job_of(self, task: Task[T] | None) -> Job[T] | None:
        job = self._lanes.get(task.lane) if task else None
        return job if task and job and job.key == task.key else None

    def is_pending(self, task: Task[Any] | None) -> bool:
        job = self.job_of(task)
        return job is not None and job.running

    def result(self, task: Task[T] | None) -> T | None:
        """The task's result, if it has been requested and has arrived."""
        job = self.job_of(task)
        return job.value if job and job.delivered else None

    def error(self, task: Task[Any] | None) -> str | None:
        job = self.job_of(task)
        return job.error if job and job.delivered else None

    # Starting and stopping

    def start(
        self,
        lane: str,
        doing: str,
        work: Work[T],
        then: Callable[[T], object],
        failed: Callable[[str], object] | None = None,
        waits: bool = True,
    ) -> None:
        """Do something once. `then` gets its result, unless it fails or is cancelled.

        Work that is long even on a small table `waits` for nothing, so that the key is answered.
        """
        job = self._begin(lane, None, doing, work)
        self._then[lane] = then, failed or self._failed
        if job.ended.wait(self.patience * waits):
            self._deliver(lane, job)

    def request(self, task: Task[Any] | None) -> None:
        """Begin the task, unless it has been begun already."""
        if task is None:
            return
        self._requested.add(task.lane)
        job = self.job_of(task)
        if job is None:
            job = self._begin(task.lane, task.key, task.doing, task.work)
            job.ended.wait(self.patience)
        if job.ended.is_set():
            self._deliver(task.lane, job)

    def require(self, task: Task[Any] | None) -> None:
        """Request a task for an action, which waits for it. Call this before changing anything."""
        self.request(task)
        if self.is_pending(task):
            raise Pending

    def cancel_unrequested(self) -> None:
        """Stop the tasks that nothing has requested since the last call."""
        for lane, job in self._lanes.items():
            if job.key is not None and job.running and lane not in self._requested:
                job.cancelled, job.key = True, object()
        self._requested = set()

    def cancel(self) -> bool:
        """Stop everything, and tell whether anything was running."""
        running = self.running
        for job in running:
            job.cancelled = True
        self._then.clear()
        return bool(running)

    def resume(self) -> None:
        """Let tasks be requested again that were cancelled, or whose query failed."""
        for job in self._lanes.values():
            if (job.cancelled or job.query_failed) and job.key is not None:
                job.key = object()

    def _begin(self, lane: str, key: object, doing: str, work: Work[T]) -> Job[T]:
        job: Job[T] = Job(key, doing)
        earlier, self._lanes[lane] = self._lanes.get(lane), job
        if earlier:
            earlier.cancelled = True

        def finish() -> None:
            if job.running:  # otherwise it was cancelled, or delivered while its frame waited
                self._deliver(lane, job)
                self._changed()

        arguments = work, earlier.ended if earlier else None, lambda: self._post(finish)
        threading.Thread(target=job.run, args=arguments, daemon=True).start()
        return job

    def _deliver(self, lane: str, job: Job[Any]) -> None:
        if job.running:
            job.delivered = True
            if lane in self._then:
                then, failed = self._then.pop(lane)
                if job.error is None:
                    then(job.value)
                else:
                    failed(job.error)
            elif job.error and job.query_failed:
                self._failed(job.error)
