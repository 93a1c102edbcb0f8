"""What a benchmark measured for one method, in the form that the leaderboard is built from."""

from pathlib import Path

from pydantic import BaseModel

from fulmen_models.scoring.intervals import Estimate


class Result(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    """`gain` is the score less the baseline's on the same draws of storms."""

    method: str
    data: str
    simulated: bool
    event: str
    metric: str
    score: Estimate
    baseline: str
    baseline_score: Estimate
    gain: Estimate | None = None
    lower_is_better: bool = False
    command: str


class Results(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    results: list[Result]


def write_results(path: Path, results: list[Result]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(Results(results=results).model_dump_json(indent=1) + "\n", "utf-8")
