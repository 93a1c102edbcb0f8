"""The order and pace of pushes, with a push service that answers when the test says."""

import asyncio
import json
import math

from fulmen_core.clock import Instant
from fulmen_hub.public.push import sender
from fulmen_hub.public.push.bulletins import Bulletin, ZoneNews
from fulmen_hub.public.push.news import Told, message
from fulmen_hub.public.standings import Condition
from fulmen_hub.store.subscriptions import Subscription
from support.push import ADDRESS, APPLE, GOOGLE
from support.sites import EPOCH_S

CLEAR_BEFORE = json.dumps({"marks": {"a": "clear", "b": "clear"}, "taken": True, "worked": True})


def row(name, host=GOOGLE, zones="a", told=CLEAR_BEFORE):
    return Subscription(name, f"https://{host}/{name}", "", "", zones, "", "", told)


def bulletin(zones, now_s=0, made_s=math.inf):
    return Bulletin(Instant(EPOCH_S + now_s, now_s), made_s, ADDRESS, "School", "12:00", zones)


class Desk:
    """A post to a name in `held` is answered only once the name is taken out."""

    def __init__(self, *rows):
        self.sent, self.held, self.status, self.now_s = [], set(), 201, 0
        self.sender, self._loop = sender.Sender(self._post), asyncio.new_event_loop()
        self.sender.follow(rows)

    async def _post(self, _, to, message):
        self.sent.append((to.name, json.loads(message.payload)["title"]))
        while to.name in self.held:
            await asyncio.sleep(0)
        return self.status

    def tell(self, a, b="clear", after_s=0, brief=False, made_s=math.inf):
        """Returns what is sent."""
        self.now_s += after_s
        zones = {"a": ZoneNews("A", Condition(a), brief=brief), "b": ZoneNews("B", Condition(b))}

        async def step():
            for _ in range(2):
                self.sender.take(bulletin(zones, self.now_s, made_s))
                for _ in range(10):
                    await asyncio.sleep(0)

        self._loop.run_until_complete(step())
        sent, self.sent = self.sent, []
        return sent

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.held.clear()
        self._loop.run_until_complete(self.sender.finish(60))
        self._loop.close()


def test_a_warning_follows_an_all_clear_on_its_way_and_replaces_one_that_waits(monkeypatch):
    monkeypatch.setattr(sender, "AT_ONCE", 1)
    with Desk(row("x"), row("y")) as desk:
        assert len(desk.tell("warning")) == 2
        desk.held = {"x", "y"}
        [(first, title)] = desk.tell("clear", after_s=600)
        assert title == "All clear: A"
        assert desk.tell("warning") == []
        desk.held = set()
        assert desk.tell("warning") == [(first, "Warning: A")]


def test_an_all_clear_that_may_have_arrived_is_taken_back_at_once():
    with Desk(row("x")) as desk:
        desk.tell("warning")
        desk.status = None
        assert desk.tell("clear", after_s=600) == [("x", "All clear: A")]
        assert desk.tell("clear", after_s=1) == []
        assert desk.tell("clear", after_s=1) == [("x", "All clear: A")]
        assert desk.tell("warning") == [("x", "Warning: A")]


def test_a_service_that_hangs_and_untried_subscriptions_hold_up_nobody_else():
    crowd = [row(f"g{n}") for n in range(3000)]
    hanging = [row(f"a{n}", APPLE) for n in range(500)]
    hanging += [row(f"new{n}", told=None) for n in range(500)]
    with Desk(*hanging, *crowd) as desk:
        desk.held = {one.name for one in hanging}
        sent = {name for name, _ in desk.tell("warning")}
        assert sent >= {one.name for one in crowd}
        assert len(sent) == 3000 + sender.AT_ONCE + sender.UNTRIED_AT_ONCE


def test_warnings_go_first_and_only_easing_waits_for_other_zones(monkeypatch):
    monkeypatch.setattr(sender, "AT_ONCE", 1)
    with Desk(row("x"), row("y", zones="a b")) as desk:
        assert desk.tell("watch", "warning") == [("y", "Warning: B"), ("x", "Watch: A")]
        assert desk.tell("clear", "warning", after_s=30) == []
        assert sorted(desk.tell("clear", after_s=30)) == [
            ("x", "All clear: A"),
            ("y", "All clear: A, B"),
        ]
        assert desk.tell("unknown", brief=True) == []
        assert ("x", "Watch, go inside: A") in desk.tell("blind-watch", brief=True)


def test_a_second_warning_goes_first_to_those_who_have_not_had_the_first(monkeypatch):
    monkeypatch.setattr(sender, "AT_ONCE", 20)
    names = {f"x{n}" for n in range(40)}
    with Desk(*(row(name, zones="a b") for name in names)) as desk:
        desk.held = set(names)
        first = {name for name, _ in desk.tell("warning")}
        desk.tell("warning", made_s=-math.inf)
        desk.held = set()
        assert desk.tell("warning", made_s=-math.inf) == []
        desk.held = set(names)
        assert {name for name, _ in desk.tell("warning", "warning", after_s=1)} == names - first


def test_nothing_is_sent_on_the_word_of_a_hub_that_has_gone_quiet():
    with Desk(row("x")) as desk:
        desk.tell("warning")
        assert desk.tell("clear", after_s=600, made_s=-math.inf) == []


def test_one_that_never_works_loses_its_place_and_one_that_has_worked_outlasts_an_outage(caplog):
    with Desk(row("old"), row("new", told=None)) as desk:
        desk.status = None
        names = [name for _ in range(30) for name, _ in desk.tell("warning", after_s=60)]
        assert (names.count("old"), names.count("new")) == (30, sender.MOST_FIRST_ATTEMPTS)
        assert [one.row.name for one in desk.sender.changed if one.dropped] == ["new"]
        assert desk.sender.problem.endswith("Google's push service does not answer")
        assert caplog.text.count("a first alert did not reach a phone: Google's") == 1
        desk.status = 403
        sent = [desk.tell("warning", after_s=1800) for _ in range(sender.MOST_REFUSALS + 5)]
        assert sum(map(len, sent)) == sender.MOST_REFUSALS


def test_the_longest_message_fits_what_a_push_service_takes():
    zones = {
        f"{condition}{n}": ZoneNews("\U0001f329" * length, condition)
        for condition in Condition
        for n, length in enumerate([15, 100, 100, 100])
    }
    longest = message([*zones, "gone"], Told(), bulletin(zones))
    # 4,096 bytes, less the header, tag and padding of RFC 8291.
    assert len(longest.payload) <= 3993
    assert "and 2 more of your zones" in json.loads(longest.payload)["title"]
