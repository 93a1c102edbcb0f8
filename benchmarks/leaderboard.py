"""Rebuild docs/leaderboard.md from results/*.json.

python benchmarks/leaderboard.py [--measure]

With --measure it first runs each result's own command again, which needs FULMEN_DATA and hours.
"""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

from fulmen_core.settings import load_json
from fulmen_models.scoring.comparison import verdict
from fulmen_models.scoring.results import Results

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "leaderboard.md"
HEAD = """\
# Leaderboard

Every method of Table 3 in *A Survey of Deep Learning-Based Lightning Prediction*, scored on data
that it never saw, beside a plain rule on the same cases. Compare along a row and never down a
column: the rows have different events and base rates.

Brackets are 95% intervals over storms, days or authors. A method *wins* or *loses* when the
interval of its difference from the baseline leaves out zero. Simulated rows show that the code
learns, and nothing about real storms. [Survey methods](methods.md) says how to train and use them.

The METAR, sounding and mill methods of that page are scored on each fifth of their record in turn,
and the others on its last fifth. The [model cards](cards) give the splits of the shipped models,
and say where a design was chosen with the scored data in view.

`python benchmarks/leaderboard.py` writes this page from the saved results. With `--measure` it
first repeats every measurement.
"""


def read_results():
    paths = sorted((HERE / "results").glob("*.json"))
    return [result for path in paths for result in load_json(Results, path).results]


def outcome(result):
    if result.gain is None:
        return "not compared"
    said = verdict(result.gain, result.lower_is_better)
    said = f"**{said}**" if said.startswith(("loses", "behind")) else said
    return f"{said}: {figure(result.gain, '+')}"


def figure(estimate, sign=""):
    return format(estimate, f"{sign}.0f" if abs(estimate.value) >= 100 else f"{sign}.3f")


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def scores(methods, results, *, simulated):
    rows = [
        [
            f"{method['name']}, `{key}`",
            f"{result.data}: {result.event}",
            f"{result.metric} {figure(result.score)}",
            f"{result.baseline}: {figure(result.baseline_score)}",
            outcome(result),
        ]
        for method in methods
        for key in method["keys"]
        for result in results
        if (result.method, result.simulated) == (key, simulated)
    ]
    return table(["Method", "Data and event", "Score", "Baseline", "Difference"], rows)


def page(results):
    methods = tomllib.loads((HERE / "published.toml").read_text("utf-8"))["method"]
    if strays := {one.method for one in results} - {key for one in methods for key in one["keys"]}:
        raise SystemExit(f"published.toml has no method for {', '.join(sorted(strays))}")
    published = []
    for method in methods:
        commands = dict.fromkeys(f"`{r.command}`" for r in results if r.method in method["keys"])
        measured_by = "<br>".join(commands) or "**Not scored**"
        published.append([method["name"], method["published"], method["differs"], measured_by])
    header = ["Method", "Published", "Why it is not comparable", "Measured here by"]
    return "\n".join(
        [
            HEAD,
            f"## On real data\n\n{scores(methods, results, simulated=False)}",
            f"## On simulated data\n\n{scores(methods, results, simulated=True)}",
            f"## Published figures, as the survey quotes them\n\n{table(header, published)}",
        ]
    )


if __name__ == "__main__":
    if "--measure" in sys.argv:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        for command in dict.fromkeys(result.command for result in read_results()):
            print(command, file=sys.stderr)
            environment = os.environ | {"PATH": path}
            subprocess.run(command, shell=True, check=True, cwd=HERE.parent, env=environment)
    PAGE.write_text(page(read_results()), "utf-8")
