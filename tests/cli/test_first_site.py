"""docs/first-site.md, with each command run as the page shows it, on ports of the test's own."""

import contextlib
import csv
import json
import os
import re
import subprocess
import sys
import time

import numpy as np

from fulmen_core.clock import to_datetime
from fulmen_core.geometry import Place
from fulmen_models.simulator.scenarios import demo_storm
from support.feeds import Provider
from support.needs import ROOT, program
from support.servers import Server, free_port, wait_for
from support.setup import edit

# Every process shares a clock that runs `pace` times faster, so that a dwell costs less.
LAUNCHER = """#!{python}
import time
wall, steady = time.time, time.clock_gettime
time.time = lambda: {wall_s} + {pace} * (wall() - {wall_s})
time.clock_gettime = lambda which: {pace} * steady(which)
from fulmen.main import main
if __name__ == "__main__":
    main()
"""


class Terminals(contextlib.ExitStack):
    def __init__(self, folder, pace):
        super().__init__()
        self.folder, self.port, self.console_port = folder, free_port(), free_port()
        (launcher := folder / "bin" / "fulmen").parent.mkdir()
        launcher.write_text(LAUNCHER.format(python=sys.executable, pace=pace, wall_s=time.time()))
        launcher.chmod(0o755)
        search = f"{launcher.parent}:{os.environ['PATH']}"
        self.options = {"cwd": folder, "env": os.environ | {"PATH": search}, "text": True}

    def run(self, command, **options):
        done = subprocess.run(
            ["sh", "-c", self._own(command)],
            capture_output=True,
            check=False,
            **self.options,
            **options,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self, command):
        """The process, and a function that gives all that it has said."""
        path = self.folder / f"{time.monotonic_ns()}.log"
        with path.open("w") as log:
            line = f"exec env {self._own(command)}"
            streams = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log, "bufsize": 1}
            server = self.enter_context(Server(["sh", "-c", line], **streams, **self.options))
        return server.process, path.read_text

    def use_own_ports(self):
        for config in self.folder.glob("*.toml"):
            edit(config, "1883", str(self.port))
        edit(
            self.folder / "hub.toml", "[broker]", f"[console]\nport = {self.console_port}\n[broker]"
        )

    def _own(self, command):
        ports = {"1883": self.port, "8080": self.console_port}
        return re.sub("|".join(ports), lambda usual: str(ports[usual[0]]), command)


def commands(heading):
    page = (ROOT / "docs" / "first-site.md").read_text("utf-8")
    section = page.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"```sh\n(.*?)\n```", section, re.DOTALL)


def test_from_nothing_to_a_relay_that_drops(tmp_path):
    init, shorten, emulate, check, hub, edge, look = commands("From nothing to a relay that drops")
    with Terminals(tmp_path, pace=3) as terminals:
        terminals.run(init)
        terminals.run(shorten)
        terminals.use_own_ports()
        mill, mill_said = terminals.start(emulate)
        wait_for((tmp_path / "mill").exists)
        assert "ok    sensor mill: reads +1" in terminals.run(check)
        (hub, hub_said), (edge, edge_said) = terminals.start(hub), terminals.start(edge)
        wait_for(lambda: "relay is energised" in edge_said(), 200)
        # On a busy machine the hurried clock can make a gap, which rightly costs another dwell.
        wait_for(lambda: "relay relay: is energised" in terminals.run(f"{look} || true"), 200)
        mill.stdin.write("lightning\n2 kV/m\n")
        wait_for(lambda: "main is warning" in hub_said())
        wait_for(lambda: "relay has dropped" in edge_said().rpartition("is energised")[2])
        assert re.findall(r"main is (\w+)", hub_said())[:2] == ["unknown", "clear"]
        assert "'lightning' must be a number" in mill_said()
        for process in (mill, edge, hub):
            process.terminate()
        assert [process.wait() for process in (mill, edge, hub)] == [0, 0, 0]
    assert not (tmp_path / "mill").is_symlink()


def test_a_stadium_with_only_a_strike_feed(tmp_path):
    program("mosquitto_sub")
    init, check, user, hub, follow = commands("A stadium with only a strike feed")
    with Terminals(tmp_path, pace=1) as terminals, Provider() as noaa:
        terminals.run(init)
        terminals.use_own_ports()
        edit(tmp_path / "hub.toml", 'goes = "east"', f'goes = "east"\nurl = "{noaa.url}"')
        edit(tmp_path / "hub.toml", '# dwell = "30 min"', 'dwell = "3 min"')
        added_s = int(time.time()) - 260

        def sky(lat, lon):
            nonlocal added_s
            while added_s + 20 <= time.time():
                noaa.add_glm(tmp_path, added_s, [(1, lat, lon)])
                added_s += 20
            return True

        sky(5, -70)
        assert "feed glm: has recent data" in terminals.run(check)
        terminals.run(user, input="a long password\n" * 2, start_new_session=True)
        _, hub_said = terminals.start(hub)
        wait_for(lambda: sky(5, -70) and "main is clear" in hub_said(), 120)
        _, followed = terminals.start(follow)
        wait_for(followed)
        noaa.add_glm(tmp_path, int(time.time()) - 19, [(1, 44.55, -73.2)])
        wait_for(lambda: '"warning"' in followed())
    assert json.loads(followed().splitlines()[0])["level"] == "clear"


def test_a_subscriber_that_gets_a_drill(tmp_path):
    program("mosquitto_sub")
    program("curl")
    init, hub, follow, drill = commands("A subscriber that gets a drill")
    with Terminals(tmp_path, pace=1) as terminals:
        terminals.run(init)
        terminals.use_own_ports()
        _, hub_said = terminals.start(hub)
        wait_for(lambda: "the console of site is at" in hub_said(), 120)
        _, followed = terminals.start(follow)
        wait_for(lambda: '"drill":0' in followed())
        assert json.loads(terminals.run(drill))["by"] == "trial"
        wait_for(lambda: '"drill":3' in followed())
    signals = [json.loads(line) for line in followed().splitlines()]
    assert {(signal["level"], signal["safe"]) for signal in signals} == {(0, 0)}


def write_kennedy_window(folder, pad, start_s):
    """Two hours of one mill under a storm, in the archive's older layout."""
    storm, minutes_s = demo_storm(pad, start_s), start_s + 60.0 * np.arange(120)
    means = storm.minute_means_v_per_m(pad, minutes_s).round()
    ground = storm.strikes[~storm.strikes.in_cloud]
    tables = {
        "FieldMill": {"": minutes_s, "Mill Number": [7] * 120, "One Minute Mean": means},
        "MerlinCloudToGround": {"": ground.time_s, "Latitude": ground.lat, "Longitude": ground.lon},
    }
    tables["MerlinCloudToGround"]["SemiMajor Axis 50% CI"] = [0.1] * len(ground)
    folder.mkdir(parents=True)
    for name, table in tables.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            rows = csv.writer(file, quoting=csv.QUOTE_ALL)
            rows.writerow(["Event Date", "Event Time", *list(table)[1:]])
            for time_s, *cells in zip(*table.values(), strict=True):
                rows.writerow([*f"{to_datetime(time_s):%m/%d/%Y %H:%M:%S}".split(), *cells])


def test_scoring_an_archive_and_training_on_it(tmp_path):
    score, train, predict = commands("Scoring an archive and training on it")
    pad = Place(28.549, -80.620)
    for day in range(2):
        write_kennedy_window(tmp_path / "exports" / f"day {day}", pad, 1_717_264_800 + day * 86_400)
    (tmp_path / "stations.csv").write_text(f"station,lat,lon\n7,{pad.lat},{pad.lon}\n")
    with Terminals(tmp_path, pace=1) as terminals:
        scores = terminals.run(score)
        terminals.run(train)
        terminals.run(predict)
    assert re.search(r"First strikes +2 .*\nMissed +0 ", scores)
    assert "First strikes" in (tmp_path / "report.html").read_text("utf-8")
    rows = csv.DictReader((tmp_path / "chances.csv").read_text().splitlines())
    chances = [float(row["probability"]) for row in rows]
    assert len(chances) == 240
    assert min(chances[60:80]) > max(chances[10:30])
