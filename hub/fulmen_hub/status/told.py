"""Who was told, who was not reached, and who was outside their hours, in plain words."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from fulmen_hub.messages.notice import NoticeKind
from fulmen_hub.settings.outputs import CAP_FEED
from fulmen_hub.store.deliveries import Delivery, DeliveryStatus

Outcome = Literal["told", "not_reached", "partly_reached", "outside_hours", "not_sent", "sending"]
_WORDS: dict[Outcome, str] = {
    "told": "Told",
    "not_reached": "NOT REACHED",
    "partly_reached": "NOT ALL REACHED",
    "outside_hours": "Not told: outside their hours",
    "not_sent": "Not sent: newer news came before its turn",
    "sending": "Being sent",
}


@dataclass(frozen=True, slots=True)
class Told:
    """One notice to one target. A message about several zones gives one of these for each.

    `time_s` is when it was delivered or, if it was not, when it was due. `zone` is the name that
    the zone had then, or None for faults. `words` gives the outcome with its cause.
    """

    time_s: float
    due_s: float
    target: str
    channel: str
    zone: str | None
    kind: NoticeKind
    title: str
    outcome: Outcome
    words: str

    @property
    def missed(self) -> bool:
        return self.outcome in ("not_reached", "partly_reached")


def who_was_told(deliveries: Iterable[Delivery]) -> list[Told]:
    """The CAP feed is left out: the hub does not know whether anyone read it."""
    return [_told(delivery) for delivery in deliveries if delivery.target != CAP_FEED.name]


def _told(delivery: Delivery) -> Told:
    notice, outcome = delivery.notice, _outcome(delivery)
    time_s = due_s = notice.time.timestamp()
    words = _WORDS[outcome]
    if outcome == "told":
        time_s = max(due_s, delivery.finished_s or due_s)
        late_s = time_s - due_s
        words += f" after {late_s:.0f} s" if late_s < 120 else f" after {late_s / 60:.0f} min"
    elif outcome in ("not_reached", "partly_reached"):
        words += " so far" if delivery.status is DeliveryStatus.PENDING else ""
        words += f": {delivery.problem or 'no answer came'}"
    if delivery.attempts > 1:
        words += f", {delivery.attempts} attempts"
    return Told(
        time_s,
        due_s,
        delivery.target,
        delivery.channel,
        notice.zone,
        notice.kind,
        notice.title,
        outcome,
        words,
    )


def _outcome(delivery: Delivery) -> Outcome:
    """A notice is `superseded` when newer news replaces it, whether or not it had been failing."""
    if delivery.status is DeliveryStatus.DELIVERED:
        return "told"
    if delivery.status is DeliveryStatus.OUTSIDE_HOURS:
        return "outside_hours"
    if delivery.status is DeliveryStatus.PENDING and not delivery.problem:
        return "sending"
    if delivery.reached:
        return "partly_reached"
    return "not_reached" if delivery.attempts or delivery.problem else "not_sent"
