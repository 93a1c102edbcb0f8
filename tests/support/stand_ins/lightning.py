"""What the stand-ins for lightning providers share, and a site that follows one."""

import math

from fulmen_core.clock import Instant
from fulmen_hub.decide.site import Site
from fulmen_hub.feeds.worker import Poller
from fulmen_hub.messages.inputs import Interruption
from fulmen_hub.messages.strikes import Answer, CheckedReport
from support.network_files import Stroke
from support.stand_ins.contract import Seen, StandIn


class LightningStandIn(StandIn):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.strokes = []
        self.misreport = list
        """Changes the strokes of a network's answer."""

    def storm(self, at_s):
        self.strokes.append(Stroke(at_s, self.lat, self.lon))

    def published_at_s(self, time_s):
        """When a strike of that time is published."""
        return time_s + self.lag_s

    def between(self, start_s, end_s):
        """The strokes that are published, newest first."""
        found = (stroke for stroke in self.strokes if start_s <= stroke.time_s <= end_s)
        known = (one for one in found if self.published_at_s(one.time_s) <= self.published_s)
        return sorted(known, reverse=True)

    def follow(self, config, downloads=None):
        return FollowingSite(self, config, downloads)


class FollowingSite:
    """The feed's poller, and the site's checks and rules, on a clock that the test moves."""

    def __init__(self, stand_in, config, downloads=None, covered_through_s=None):
        self._stand_in, self._name = stand_in, config.feeds[0].name
        self.poller = Poller(config, config.feeds[0], (), covered_through_s, downloads)
        self.site = Site(config, Instant(stand_in.now_s, stand_in.now_s))
        self.strikes, self.hub_ahead_s = [], 0

    def poll(self, now_s):
        """Returns the problems."""
        self._stand_in.now_s, self.now = now_s, Instant(now_s + self.hub_ahead_s, now_s)
        *events, polled = self.poller.poll(lambda: self.now.wall_s)
        inputs = [event for event in events if isinstance(event, Answer)]
        inputs.append(Interruption(where=self._name, problem=polled.problem))
        recorded = self.site.step(inputs, self.now).recorded
        while self.site.busy:
            recorded += self.site.step([], self.now).recorded
        reports = [item for item in recorded if isinstance(item, CheckedReport)]
        self.strikes += [strike for item in reports for strike in item.strikes.listed()]
        return list(filter(None, [polled.problem, *(item.problem for item in reports)]))

    def at(self, now_s):
        problems = self.poll(now_s) + self.poll(now_s + 11)
        through_s = self.covered[-1][1] if self.covered else -math.inf
        return Seen(through_s, self.level == "warning", next(iter(problems), None))

    @property
    def covered(self):
        return self.site.intake.feeds[self._name].covered

    @property
    def level(self):
        return self.site.rules.zones["pad"].level

    @property
    def reasons(self):
        decision = self.site.rules.zones["pad"].decision(self.now)
        return {reason.rule: reason.text for reason in decision.reasons}
