"""What Fulmen uses of threading, queue, time and multiprocessing, on the scheduler."""

import queue
from collections import deque
from concurrent.futures import Future
from types import SimpleNamespace

from support.simulation.scheduler import EPOCH_S, Process

# The scheduler of the run that is going on.
current = None


class Event:
    def __init__(self):
        self._set, self._waiters = False, {}

    def set(self):
        self._set = True
        current.wake(self._waiters)

    def clear(self):
        self._set = False

    def is_set(self):
        current.check_alive()
        return self._set

    def wait(self, timeout=None):
        # The shortest wait must move the clock, or a loop that awaits a deadline would never end.
        timeout = 1e-6 if timeout and 0 < timeout < 1e-6 else timeout
        return current.wait_for(self.is_set, self._waiters, timeout)


class Lock:
    def __init__(self):
        self._held, self._waiters = False, {}

    def __enter__(self):
        current.check_alive()
        current.wait_for(lambda: not self._held, self._waiters)
        self._held = True

    def __exit__(self, *_):
        self._held = False
        current.wake(self._waiters)


class Condition(Lock):
    def __init__(self):
        super().__init__()
        self._listeners = {}

    def wait(self, timeout=None):
        self.__exit__()
        current.block(self._listeners, timeout)
        self.__enter__()

    def notify_all(self):
        current.wake(self._listeners)


class Thread:
    def __init__(self, target, args=(), name=None, daemon=None):
        self._job, self._ended = lambda: target(*args), Event()

    def start(self):
        def run():
            try:
                self._job()
            finally:
                self._ended.set()

        current.check_alive()
        current.spawn(current.process, run)

    def join(self, timeout=None):
        self._ended.wait(timeout)


class Queue:
    __class_getitem__ = classmethod(lambda cls, _: cls)

    def __init__(self, maxsize=0):
        self._items, self._most, self._waiters = deque(), maxsize, {}

    def qsize(self):
        return len(self._items)

    def empty(self):
        return not self._items

    def full(self):
        return 0 < self._most <= len(self._items)

    def put(self, item):
        current.wait_for(lambda: not self.full(), self._waiters)
        self.put_nowait(item)

    def put_nowait(self, item):
        if self.full():
            raise queue.Full
        self._items.append(item)
        current.wake(self._waiters)

    def get(self, timeout=None):
        if not current.wait_for(self.qsize, self._waiters, timeout):
            raise queue.Empty
        current.wake(self._waiters)
        return self._items.popleft()


class ThreadPoolExecutor:
    def __init__(self, _workers):
        self._threads = []

    def submit(self, job, *arguments):
        def run():
            try:
                future.set_result(job(*arguments))
            except Exception as error:
                future.set_exception(error)

        future = Future()
        self._threads.append(Thread(run))
        self._threads[-1].start()
        return future

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for thread in self._threads:
            thread.join()


class _PipeEnd:
    """Its handle is the end itself."""

    def __new__(cls, handle=None):
        if handle is None:
            handle = super().__new__(cls)
            handle.items, handle.waiters, handle.other, handle.ended = deque(), {}, None, False
            handle.holder = current.process
        return handle

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def fileno(self):
        return self

    def give_to(self, process):
        self.holder = process
        process.on_death.append(self.end)

    def send(self, item):
        if self.ended:
            raise BrokenPipeError
        self.other.items.append(item)
        current.wake(self.other.waiters)

    def poll(self, timeout):
        return current.wait_for(lambda: self.items or self.ended, self.waiters, timeout, exact=True)

    def recv(self):
        self.poll(None)
        if not self.items:
            raise EOFError
        return self.items.popleft()

    def close(self):
        if self.holder is current.process:
            self.end()

    def end(self):
        self.other.ended = True
        current.wake(self.other.waiters)


def _pipe():
    ours, theirs = _PipeEnd(), _PipeEnd()
    ours.other, theirs.other = theirs, ours
    return ours, theirs


class _Child:
    def __init__(self, target, args, daemon):
        self._job, parent = lambda: target(*args), current.process
        self._process = self.pid = Process(f"child of {parent.name}", parent.machine, parent)
        for end in args:
            if isinstance(end, _PipeEnd):
                end.give_to(self._process)

    def start(self):
        def run():
            try:
                current.sleep(1)
                self._job()
            finally:
                self.kill()

        current.spawn(self._process, run)

    def kill(self):
        current.kill(self._process)

    def join(self):
        pass

    def is_alive(self):
        return self._process.alive


def _send_handle(line, end, process):
    line.send(end)
    end.give_to(process)


def _wall_s():
    current.check_alive()
    return EPOCH_S + current.now_s + current.process.machine.clock_error_s


def _uptime_s(_clock=None):
    current.check_alive()
    return current.now_s + current.process.machine.uptime_at_start_s


def _nothing(*_, **__):
    return SimpleNamespace(start=_nothing)


MODULES = {
    "threading": SimpleNamespace(
        Event=Event, Lock=Lock, Condition=Condition, Thread=Thread, Timer=_nothing
    ),
    "time": SimpleNamespace(
        time=_wall_s,
        monotonic=_uptime_s,
        clock_gettime=_uptime_s,
        thread_time=lambda: 0.0,
        sleep=lambda seconds: current.sleep(seconds),
    ),
    "multiprocessing": SimpleNamespace(
        Pipe=_pipe, get_context=lambda _: SimpleNamespace(Pipe=_pipe, Process=_Child)
    ),
    "multiprocessing.reduction": SimpleNamespace(
        send_handle=_send_handle, recv_handle=_PipeEnd.recv
    ),
    "signal": SimpleNamespace(signal=_nothing, SIGINT=0, SIG_IGN=0),
    "gc": SimpleNamespace(set_threshold=_nothing, freeze=_nothing),
}
CLASSES = {"Queue": Queue, "SimpleQueue": Queue, "ThreadPoolExecutor": ThreadPoolExecutor}
