import runpy

from fulmen_models.registry import methods
from fulmen_models.scoring.intervals import Estimate
from support.needs import ROOT

LEADERBOARD = runpy.run_path(ROOT / "benchmarks" / "leaderboard.py")


def test_every_method_in_the_catalogue_has_a_score():
    page = LEADERBOARD["page"](LEADERBOARD["read_runs"]())
    assert [name for name in methods() if f", `{name}` |" not in page] == []


def test_a_method_that_loses_says_so():
    result = LEADERBOARD["read_results"]()[0]
    for gain, lower_is_better, said in [
        (Estimate(-0.2, -0.3, -0.1), False, "**loses**"),
        (Estimate(0.2, 0.1, 0.3), True, "**loses**"),
        (Estimate(-0.2, -0.3, 0.1), False, "**behind, within chance**"),
        (Estimate(-0.2, -0.3, -0.1), True, "wins"),
    ]:
        changed = result.model_copy(update={"gain": gain, "lower_is_better": lower_is_better})
        assert LEADERBOARD["outcome"](changed).startswith(said)
