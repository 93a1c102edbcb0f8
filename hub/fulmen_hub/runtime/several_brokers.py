"""What a hub has to do because it has several brokers. A hub with one does none of it."""

import math
import time
from collections.abc import Iterator

from fulmen_core import topics
from fulmen_core.clock import system_clock
from fulmen_core.link import Received
from fulmen_core.links import FirstCopies, Links, fault_name
from fulmen_hub.feeds.routes import FeedRoutes
from fulmen_hub.messages.inputs import UNREAD_S, Fault, Interruption
from fulmen_hub.settings.hub import HubConfig

# How long a hub that starts waits for the other brokers, once one has answered.
GREETING_S = 0.5


class SeveralBrokers:
    """Takes each message once, and says which broker has failed and which feed went with it.

    A station needs no such watch: it numbers its messages, so a lost one leaves a gap.
    """

    def __init__(self, config: HubConfig, links: Links) -> None:
        self._links, self._copies = links, FirstCopies(len(links.each))
        self._feeds: dict[str, tuple[str, FeedRoutes]] = {}
        self._told: dict[str, str | None] = {}
        self.in_doubt = False
        """A strike may still be on its way through a slower broker, so no level may fall."""
        self.follow(config)

    def follow(self, config: HubConfig) -> None:
        """Takes new settings. Each interruption is told again, for the sources that are new."""
        names = {
            topics.feed(config.site, f.name): f.name for f in config.strike_feeds if not f.polled
        }
        self._feeds = {
            topic: self._feeds.get(topic)
            or (name, FeedRoutes(self._links.each, states_intervals=True))
            for topic, name in names.items()
        }
        self._told = {}

    def greet(self) -> None:
        """Waits for the other brokers' retained states, which may be the newer."""
        links, deadline_s = self._links, time.monotonic() + GREETING_S
        while time.monotonic() < deadline_s and any(
            link.read_through_s == -math.inf for link in links.each
        ):
            links.probe()
            time.sleep(0.01)

    def is_first(self, received: Received) -> bool:
        """Runs on the network threads, for every copy of a station's or a feed's message."""
        first = self._copies.is_first(received)
        if not received.retained and (feed := self._feeds.get(received.topic)):
            feed[1].hear(received.via, first, system_clock().mono_s)
        return first

    def step(self, now_s: float) -> Iterator[Fault | Interruption]:
        for link in self._links.each:
            stalled = link.unanswered_s(now_s) > UNREAD_S
            problem = f"the broker at {link.broker.where} is not answering" if stalled else None
            yield Fault(fault_name(link), link.problem or problem)
        self.in_doubt = False
        for name, routes in self._feeds.values():
            problem, lost, in_doubt = routes.review(now_s)
            self.in_doubt |= in_doubt
            if lost:
                yield Interruption(where=name, lost=True)
            if name not in self._told or self._told[name] != problem:
                self._told[name] = problem
                yield Interruption(where=name, problem=problem and f"gives no coverage: {problem}")
