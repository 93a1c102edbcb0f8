import sys
import threading

import pytest

from fulmen_core.supervisor import describe, supervise


class Stop(threading.Event):
    """Notes each pause, and takes no time over it."""

    def __init__(self):
        super().__init__()
        self.pauses_s = []

    def wait(self, timeout=None):
        self.pauses_s.append(timeout)
        return self.is_set()


@pytest.mark.parametrize(
    ("ending", "cause"),
    [(lambda: 1 / 0, "ZeroDivisionError"), (sys.exit, "SystemExit"), (lambda: None, "returned")],
)
def test_a_job_that_ends_is_reported_and_started_again_ever_more_slowly(ending, cause, caplog):
    stop, problems = Stop(), []
    supervise("job", lambda _: ending() if len(problems) < 7 else stop.set(), stop, problems.append)
    assert len(problems) == 7 and cause in describe(problems[0])
    assert stop.pauses_s == [1, 2, 4, 5, 5, 5, 5]
    assert caplog.text.count("Traceback") == (cause != "returned")


def test_a_job_that_is_down_at_the_stop_runs_just_once_more():
    stop, runs = Stop(), []

    def job(stop):
        runs.append(stop.is_set())
        raise OSError

    supervise("job", job, stop, lambda _: stop.set())
    assert runs == [False, True]
