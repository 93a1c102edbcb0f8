"""Which of a site's faults have lasted long enough to be told."""

import hashlib
import math

from fulmen_hub.messages.notice import NoticeKind
from fulmen_hub.outputs.news import DueNotice
from fulmen_hub.outputs.stopwatches import Stopwatches
from fulmen_hub.status.faults import faults_in
from fulmen_hub.status.zones import SiteLevels

# Sensors that fail one after another make one message a minute, not one each.
FAULTS_EVERY_S = 60.0


class FaultNews:
    def __init__(self) -> None:
        self._faulty = Stopwatches()
        self._news: DueNotice | None = None
        self._reviewed_s = -math.inf

    def step(self, levels: SiteLevels, now_s: float) -> DueNotice | None:
        """None leaves each target with its last notice."""
        if now_s - self._reviewed_s >= FAULTS_EVERY_S:
            self._reviewed_s = now_s
            self._news = self._review(levels, now_s)
        return self._news

    def _review(self, levels: SiteLevels, now_s: float) -> DueNotice | None:
        faults, lasting_s = dict(faults_in(levels.view)), levels.view.config.outputs.lasting_s
        if not levels.live:
            faults["rules"] = "have stalled"
        # The name "" times how long this hub has been watching, so that a restart is not taken for
        # a repair.
        self._faulty.keep(["", *faults], now_s)
        if self._faulty.held_s("", now_s) < lasting_s:
            return None
        lasting = {
            name: problem
            for name, problem in faults.items()
            if self._faulty.held_s(name, now_s) >= lasting_s
        }
        if lasting:
            key = hashlib.sha256(repr(sorted(lasting)).encode()).hexdigest()[:16]
            return DueNotice(NoticeKind.FAULTS, key, lasting)
        return None if faults else DueNotice(NoticeKind.MENDED, NoticeKind.MENDED, {})
