"""When an acknowledgement lapses within one level."""

import pytest

from fulmen_core.clock import to_datetime
from fulmen_hub.decide.view_builder import ViewBuilder
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.forecast import ZoneForecast
from support.sites import Bench, Mill, feed_report, hub_config


class Watched(Bench):
    def __init__(self):
        super().__init__(hub_config(feed=True, zone={"dwell": "300 s"}))
        self.mill = Mill()
        self.wait(302)

    def wait(self, seconds=2, field=120.0):
        self.run(seconds, self.mill, field=field, feed=True)

    def act(self, kind, **more):
        return self.step(Action(kind=kind, by="ana", **more))

    def strike(self, km):
        now_s = self.now.wall_s
        return self.step(feed_report(now_s - 1, now_s, (now_s, km)))

    def forecast(self, **raises):
        made = {"issued_at": to_datetime(self.now.wall_s), "probability": {30: 0.9}}
        self.step(ZoneForecast(site="field", zone="pitch", model="m", **made, **raises))

    def happen(self, what):
        {
            "hold": lambda: self.act("hold", duration_s=7200),
            "forecast watch": lambda: self.forecast(watch="Lightning is possible"),
            "forecast warning": lambda: self.forecast(warning="Lightning is likely"),
            "strong field": lambda: self.wait(field=5000),
            "far strike": lambda: self.strike(20),
            "strike": lambda: self.strike(3),
            "thunder": lambda: self.act("thunder_heard"),
            "lost coverage": lambda: self.act("out_of_service", source="net", duration_s=600),
        }[what]()
        self.wait()

    @property
    def view(self):
        return ViewBuilder(self.site).view(self.now, self.now)


@pytest.mark.parametrize(
    ("acknowledged", "then", "lapses"),
    [
        (["hold"], "strike", True),
        (["hold"], "far strike", True),
        (["hold"], "thunder", True),
        (["hold", "far strike"], "strike", True),
        (["hold", "forecast watch"], "far strike", True),
        (["forecast warning"], "strong field", True),
        (["strong field"], "strike", True),
        (["forecast watch"], "far strike", True),
        (["far strike"], "lost coverage", True),
        (["hold"], "hold", False),
        (["strike"], "strike", False),
        (["strike"], "hold", False),
        (["strike"], "thunder", False),
        (["strike"], "strong field", False),
        (["strike"], "forecast warning", False),
        (["strike"], "lost coverage", False),
        (["forecast warning"], "far strike", False),
    ],
)
def test_only_a_graver_danger_ends_an_acknowledgement(acknowledged, then, lapses):
    bench = Watched()
    for what in acknowledged:
        bench.happen(what)
    bench.act("acknowledge")
    before = bench.view
    bench.happen(then)
    assert bench.level == before.zones["pitch"].level
    assert ("pitch" not in bench.view.acknowledged) == lapses
    assert (bench.view.raised_s("pitch") > before.raised_s("pitch")) == lapses


def test_each_storm_during_a_long_hold_is_new_and_is_published_at_once():
    bench = Watched()
    bench.happen("hold")
    for _ in range(2):
        bench.act("acknowledge")
        (state,) = bench.strike(3).states
        assert state.reasons[0].rule == "strike" and not bench.view.acknowledged
        bench.wait(302)


@pytest.mark.parametrize("retained", [False, True])
def test_a_restart_keeps_what_was_acknowledged_and_still_notices_more(retained):
    bench = Watched()
    for what in ("hold", "far strike"):
        bench.happen(what)
    bench.act("acknowledge")
    raised_s, saved, state = bench.view.raised_s("pitch"), bench.saved(), bench.state
    bench.restart(*[state] * retained, saved)
    bench.wait()
    assert "pitch" in bench.view.acknowledged and bench.view.raised_s("pitch") == raised_s
    bench.happen("strike")
    assert not bench.view.acknowledged
