"""Routing, gathering and retries on the site's real step, with no threads and no network."""

from fulmen_hub.decide.view_builder import ViewBuilder
from fulmen_hub.messages.actions import Action
from fulmen_hub.outputs.lines import Lines
from fulmen_hub.outputs.notice_queue import NoticeQueue
from fulmen_hub.outputs.routing import Routing
from fulmen_hub.settings.outputs import OutputSettings
from fulmen_hub.status.told import who_was_told
from fulmen_hub.status.zones import SiteLevels, stalled
from support.outputs import WARNING_KM, WATCH_KM, site_telling, webhook
from support.sites import EPOCH_S, Bench, feed_report


class Office:
    """One target, "hook". Its attempts succeed, fail or hang as `answer` says.

    It is a webhook unless `person` is set. `hours` is its schedule's table, and `site` has more of
    the site's settings. The test begins at 08:30:01 UTC on a Friday.
    """

    def __init__(self, *more_zones, person=False, hours=None, site=(), **route):
        config, outputs = site_telling(".", {}, **dict(site)), {}
        if hours is not None:
            outputs["schedule"], route["schedule"] = [{"name": "shift", **hours}], "shift"
        if person:
            outputs["notify"] = [{"name": "hook", "url": "json://127.0.0.1:9/unused", **route}]
        else:
            outputs["webhook"] = [webhook(**route)]
        changed = {"zones": [*config.zones, *more_zones], "outputs": OutputSettings(**outputs)}
        self.bench = Bench(config.model_copy(update=changed))
        self.answer, self.live = "ok", True
        self.heard, self.hanging, self.stored = [], [], {}
        self.restart()
        self.wait(1801)

    def restart(self):
        self.routing, self.lines = Routing(), Lines(self.bench.config, self._keep)
        self.outbox = NoticeQueue(self.lines)
        latest = {(d.target, d.subject): d for d in self.stored.values()}
        self.lines.restore(list(latest.values()), self._view(), self.bench.now.wall_s)

    def _view(self):
        return ViewBuilder(self.bench.site).view(self.bench.now, self.bench.now)

    def _keep(self, delivery):
        self.stored[delivery.notice.id] = delivery

    @property
    def kinds(self):
        return [notice.kind for notice in self.heard]

    @property
    def titles(self):
        return [notice.title for notice in self.heard]

    @property
    def results(self):
        return [(d.notice.kind, d.status) for d in self.stored.values() if d.target == "hook"]

    @property
    def outcomes(self):
        return [(told.kind, told.outcome) for told in who_was_told(self.stored.values())]

    def wait(self, seconds, *inputs, km=None, covered=True):
        bench = self.bench
        bench.now_s += seconds
        end_s = EPOCH_S + bench.now_s
        strikes = [(end_s, km)] if km else []
        bench.step(*inputs, *[feed_report(end_s - seconds, end_s, *strikes)] * covered)
        view, now = self._view(), bench.now
        levels = SiteLevels(view, view.zones, True) if self.live else stalled(view)
        self.lines.want(self.routing.step(levels, now, self.lines.open), levels, now)
        while begun := self.outbox.begin(now, bench.now_s):
            for attempt in begun:
                if attempt.target != "hook":
                    self.finish(attempt)
                elif self.answer == "hang":
                    self.hanging.append(attempt)
                else:
                    self.finish(attempt, None if self.answer == "ok" else "answered HTTP 500")

    def finish(self, attempt, problem=None):
        if attempt.target == "hook" and problem is None:
            self.heard.append(attempt.notice)
        self.outbox.finish(attempt, problem, self.bench.now_s, EPOCH_S + self.bench.now_s)

    def act(self, kind, **more):
        self.wait(1, Action(kind=kind, by="ana", **more))

    def storm(self):
        self.wait(1, km=WATCH_KM)
        self.wait(60, km=WARNING_KM)
        self.wait(600, km=WATCH_KM)
        self.wait(1201)
        self.wait(600)
