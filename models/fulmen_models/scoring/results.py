"""What a benchmark measured for one method, in the form that the leaderboard is built from."""

from pathlib import Path

from pydantic import BaseModel

from fulmen_models.scoring.intervals import Estimate


class Result(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    """`gain` is the score minus the baseline's score, with both taken on the same storms."""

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


class Provenance(BaseModel, frozen=True, extra="forbid"):
    """The code and data that were measured. Only a purely simulated run has no `data_sha256`."""

    commit: str
    uncommitted_changes: bool
    data_sha256: str | None


class Unrecorded(BaseModel, frozen=True, extra="forbid"):
    """The run recorded neither its code nor its data. `saved_by` is the commit that added it."""

    saved_by: str


class Results(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    provenance: Provenance | Unrecorded
    results: list[Result]


def write_results(path: Path, results: list[Result], measured: Provenance) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    saved = Results(provenance=measured, results=results)
    path.write_text(saved.model_dump_json(indent=1) + "\n", "utf-8")
