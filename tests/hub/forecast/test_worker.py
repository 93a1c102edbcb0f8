from concurrent.futures import ThreadPoolExecutor

import psutil

from fulmen_hub.forecast.worker import Worker
from support.jobs import obey
from support.servers import wait_for


def test_a_dead_process_is_replaced_and_waiting_sites_share_a_batch(tmp_path):
    worker, gate = Worker(obey), tmp_path / "gate"
    with worker, ThreadPoolExecutor(3) as sites:
        assert worker.run("die").problem == "its process died, and is being replaced"
        sites.submit(worker.run, gate)
        wait_for(gate.exists)
        waiting = [sites.submit(worker.run, name) for name in "ab"]
        wait_for(lambda: len(worker._waiting) == 2)
        gate.unlink()
        answers = [future.result().problem.split(" in ") for future in waiting]
        assert [answer for answer, _ in answers] == ["a of 2", "b of 2"]
    assert not psutil.pid_exists(int(answers[0][1]))


def test_a_hung_process_is_ended(tmp_path):
    worker, before = Worker(obey, patience_s=0.2), set(psutil.Process().children())
    with worker:
        assert "hung for 0.2 s" in worker.run(tmp_path / "gate").problem
        started = set(psutil.Process().children()) - before
        assert not [child for child in started if "spawn_main" in " ".join(child.cmdline())]
