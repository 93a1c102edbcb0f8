"""Machines, processes and threads that take turns in a fixed order, on a clock that leaps."""

import heapq
import itertools
import math
import resource
from collections import deque
from dataclasses import dataclass

from greenlet import getcurrent, greenlet

EPOCH_S = 1_800_000_000.0
# Timers fire on whole seconds, as on a busy machine. That makes idle loops ten times cheaper.
GRAIN_S = 1.0
_EXACT_BELOW_S = 0.05


class Killed(BaseException):
    """Unwinds the threads of a process that has been killed."""


@dataclass(eq=False)
class Machine:
    name: str
    uptime_at_start_s: float = 1000.0
    clock_error_s: float = 0.0
    disk_full: bool = False
    disk_stalled: bool = False
    cable: str = "up"
    # What befalls the next message for this machine, and how many its cable has held up.
    mishap: str | None = None
    held_up: int = 0


class Process:
    def __init__(self, name, machine, parent=None):
        self.name, self.machine = name, machine
        self.alive, self.frozen_since_s = True, None
        self.tasks, self.parked, self.children, self.on_death = {}, [], [], []
        self.shared = {}
        if parent:
            parent.children.append(self)

    @property
    def running(self):
        return self.alive and self.frozen_since_s is None


class Scheduler:
    def __init__(self):
        self.now_s = 0.0
        self.world = self.process = Process("world", Machine("world"))
        self.crashes = []
        self._main, self._ready, self._timers = getcurrent(), deque(), []
        self._numbers, self._disk_full = itertools.count(), False

    def spawn(self, process, job):
        def run():
            try:
                self.check_alive()
                job()
            except Killed:
                pass
            except Exception as error:
                if process.alive:
                    self.crashes.append((process.name, error))
            finally:
                del process.tasks[task]

        task = greenlet(run, self._main)
        task.process, task.turn = process, 0
        process.tasks[task] = None
        self._ready.append((task, 0))

    def check_alive(self):
        if not self.process.alive:
            raise Killed

    def block(self, waiters, timeout_s=None, *, exact=False):
        """Waits for `wake(waiters)`, or until the time is up."""
        self.check_alive()
        task = getcurrent()
        if timeout_s is not None:
            due_s = self.now_s + timeout_s
            if not exact and timeout_s >= _EXACT_BELOW_S:
                due_s = math.ceil(due_s / GRAIN_S - 1e-9) * GRAIN_S
            heapq.heappush(self._timers, (due_s, next(self._numbers), task, task.turn))
        waiters[task] = None
        self._main.switch()
        waiters.pop(task, None)
        self.check_alive()

    def wait_for(self, condition, waiters, timeout_s=None, *, exact=False):
        deadline_s = None if timeout_s is None else self.now_s + timeout_s
        while not condition():
            if deadline_s is not None and self.now_s >= deadline_s - 1e-9:
                return False
            self.block(waiters, deadline_s and deadline_s - self.now_s, exact=exact)
        return True

    def sleep(self, seconds, *, exact=False):
        self.block({}, seconds, exact=exact)

    def wake(self, waiters):
        self._ready.extend((task, task.turn) for task in waiters)

    def freeze(self, process):
        if process.frozen_since_s is None:
            process.frozen_since_s = self.now_s

    def thaw(self, process):
        process.frozen_since_s = None
        self._ready.extend(process.parked)
        process.parked = []

    def kill(self, process):
        for child in process.children:
            self.kill(child)
        if process.alive:
            process.alive = False
            self.thaw(process)
            self.wake(process.tasks)
            for tidy in process.on_death:
                tidy()

    def run_until(self, end_s):
        try:
            while self._ready or (self._timers and self._timers[0][0] <= end_s):
                if self._ready:
                    self._give_turn(*self._ready.popleft())
                else:
                    self.now_s, _, task, turn = heapq.heappop(self._timers)
                    self._give_turn(task, turn)
        finally:
            self.process = self.world
            self._fill_disk(False)

    def _give_turn(self, task, turn):
        if turn != task.turn or task.dead:
            return
        if task.process.frozen_since_s is not None:
            task.process.parked.append((task, turn))
            return
        task.turn += 1
        self.process = task.process
        self._fill_disk(task.process.machine.disk_full)
        task.switch()

    def _fill_disk(self, full):
        """The files are real. The kernel refuses to write them while it is this machine's turn."""
        if full != self._disk_full:
            self._disk_full = full
            hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
            resource.setrlimit(resource.RLIMIT_FSIZE, (0 if full else hard, hard))
