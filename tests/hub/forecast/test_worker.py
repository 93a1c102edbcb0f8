import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from fulmen_core.supervisor import JobEnded
from fulmen_hub.forecast.jobs import Job, Outcome
from fulmen_hub.forecast.rounds import REST_S, ForecastRounds
from fulmen_hub.forecast.worker import ForecastWorker
from support.jobs import obey, order
from support.servers import wait_for

NEVER = threading.Event()


def spawned(before):
    started = set(psutil.Process().children()) - before
    return [child for child in started if "spawn_main" in " ".join(child.cmdline())]


def test_a_dead_process_is_replaced_and_waiting_sites_share_a_batch(tmp_path):
    worker, gate = ForecastWorker(obey), tmp_path / "gate"
    with worker, ThreadPoolExecutor(5) as sites:
        with pytest.raises(JobEnded, match="its process died"):
            worker.run("nowcast", order("die"), NEVER)
        sites.submit(worker.run, "nowcast", order(gate), NEVER)
        wait_for(gate.exists)
        asked = {"a": "nowcast", "b": "nowcast", "other": "essa", "suspect": "nowcast"}
        waiting = [
            sites.submit(worker.run, name, order(job), NEVER, alone=job == "suspect")
            for job, name in asked.items()
        ]
        wait_for(lambda: len(worker._waiting) == 4)
        gate.unlink()
        answers = [said.split(" in ") for one in waiting for said in one.result().problems.values()]
    batches, processes = zip(*answers, strict=True)
    assert batches == ("a of 2", "b of 2", "other of 1", "suspect of 1")
    [process] = set(processes)
    wait_for(lambda: not psutil.pid_exists(int(process)))


def test_a_hung_process_is_ended(tmp_path):
    worker, before = ForecastWorker(obey, patience_s=0.2), set(psutil.Process().children())
    with worker:
        with pytest.raises(JobEnded, match=r"hung for 0\.2 s"):
            worker.run("nowcast", order(tmp_path / "gate"), NEVER)
        assert not spawned(before)


def test_a_hub_that_stops_does_not_wait_for_a_hung_model(tmp_path):
    worker, before = ForecastWorker(obey, patience_s=1e9), set(psutil.Process().children())
    gate, stop = tmp_path / "gate", threading.Event()
    with worker, ThreadPoolExecutor(1) as site:
        asked = site.submit(worker.run, "nowcast", order(gate), stop)
        wait_for(gate.exists)
        stop.set()
        assert asked.result() == Outcome()
    wait_for(lambda: not spawned(before))


class Rounds:
    """Rounds on a clock that the test moves, in which the forecasters in `hanging` hang."""

    def __init__(self, *hanging):
        self.now_s, self.hanging = 0.0, set(hanging)
        self.rounds = ForecastRounds(lambda: self.now_s)

    def asked(self, names=("nowcast", "bao", "essa", "lu"), skip=()):
        asked = []

        def ask(job, alone):
            name = job.forecaster
            asked.append(f"{name} alone" if alone else name)
            if name in self.hanging:
                self.now_s += 120
                raise JobEnded("its process hung for 120 s")
            return Outcome()

        list(self.rounds.run(list(map(Job, names)), ask, skip))
        return asked

    def problems(self):
        return Outcome.joined(self.rounds.latest.values()).problems


def test_the_others_wait_for_one_hang_at_a_time_and_then_for_none():
    site = Rounds("bao", "essa")
    assert [site.asked() for _ in range(5)] == [
        ["nowcast", "bao"],
        ["nowcast", "essa"],
        ["nowcast", "lu", "bao alone"],
        ["nowcast", "lu", "essa alone"],
        ["nowcast", "lu"],
    ]
    assert site.problems()["bao"] == (
        "bao gives no forecast: its process hung for 120 s, twice in a row, so it rests for 10 min"
    )
    site.now_s, site.hanging = site.now_s + REST_S, set()
    assert site.asked() == ["nowcast", "lu", "bao alone", "essa alone"]
    assert (site.asked(), site.problems()) == (["nowcast", "bao", "essa", "lu"], {})


def test_a_hung_nowcast_silences_no_method_and_is_tried_again_at_once():
    site = Rounds("nowcast")
    assert site.asked() == ["nowcast"]
    site.hanging = set()
    assert (site.asked(), site.problems()) == (["bao", "essa", "lu", "nowcast alone"], {})


def test_a_method_that_is_skipped_keeps_its_fault():
    site = Rounds("bao")
    site.asked()
    assert site.asked(skip=["bao", "essa", "lu"]) == ["nowcast"]
    assert list(site.problems()) == ["bao"]


def test_a_method_that_is_taken_out_takes_its_fault_with_it():
    site = Rounds("bao")
    site.asked()
    assert (site.asked(["nowcast"]), site.problems()) == (["nowcast"], {})
