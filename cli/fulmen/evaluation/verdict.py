"""One sentence on how Fulmen compared with the best plain rule."""

from collections.abc import Callable, Sequence
from functools import partial

from fulmen.evaluation.card import ENOUGH_STORMS, FIELD, NOTICE_S, RING, SHELTERING, Card
from fulmen_models.scoring.alarms import Alarms, resampled, total
from fulmen_models.scoring.intervals import estimate

_RULE_NAMES = {RING: "the ring rule", FIELD: "the 1 kV/m rule"}
_in_time = partial(Alarms.warned_share, lead_s=NOTICE_S)


def verdict(card: Card) -> str:
    """Fulmen's alarm lasts until the all-clear here, since work stays stopped that long.

    A difference is claimed only if its 95% interval over days leaves out zero.
    """
    daily = {
        rule: [day.alarms for day in card.by_day(rule)]
        for rule in (SHELTERING, *_RULE_NAMES)
        if rule in card.tallies
    }
    ours = daily.pop(SHELTERING)
    fulmen, storms = total(ours), sum(bool(day.leads_s) for day in ours)
    if not storms:
        return (
            "These records cannot say how well Fulmen warns, since they hold no first strike within"
            f" {card.truth.within_km:.3g} km of a zone; it stopped work for"
            f" {fulmen.alarm_share:.1%} of the time."
        )
    best = max(daily, key=lambda rule: _merit(total(daily[rule])))
    rival, name = total(daily[best]), _RULE_NAMES[best]
    if len(daily) > 1:
        name += " (the better of two plain rules)"
    if storms < ENOUGH_STORMS:
        claim = f"There are too few storms to say how Fulmen compares with {name}"
    else:
        claim = f"Compared with {name}, Fulmen {_differences(ours, daily[best])}"
    count = len(fulmen.leads_s)
    return (
        f"{claim}: of {count:,} first strike{'s' * (count != 1)} it warned of"
        f" {count - fulmen.missed:,} against {count - rival.missed:,}, gave"
        f" {NOTICE_S / 60:g} min of notice for {round(count * _in_time(fulmen)):,} against"
        f" {round(count * _in_time(rival)):,}, and stopped work for {fulmen.alarm_share:.1%} of"
        f" the time against {rival.alarm_share:.1%}."
    )


def _merit(alarms: Alarms) -> tuple[float, ...]:
    return -alarms.missed, _in_time(alarms), -alarms.alarm_s


def _differences(ours: Sequence[Alarms], theirs: Sequence[Alarms]) -> str:
    def clearly(measure: Callable[[Alarms], float], more: str, less: str) -> str | None:
        pairs = zip(resampled(ours), resampled(theirs), strict=True)
        gain = estimate(measure(a) - measure(b) for a, b in pairs)
        return more if gain.low > 0 else less if gain.high < 0 else None

    warning = [
        clearly(Alarms.warned_share, "missed fewer first strikes", "missed more first strikes"),
        clearly(_in_time, "warned earlier", "warned later"),
    ]
    stopping = clearly(lambda one: one.alarm_share, "stopped work longer", "stopped work less")
    warned = ", ".join(filter(None, warning)) or "warned neither clearly better nor worse"
    return f"{warned} and {stopping or 'stopped work for no clearly different time'}"
