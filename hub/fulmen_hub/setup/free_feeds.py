"""Choosing a new site's feeds from what is free at its position, and saying what they cannot do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fulmen_core.errors import InputError
from fulmen_core.rules.policy import Zone
from fulmen_hub.providers.contract import Provider
from fulmen_hub.providers.nws import Nws
from fulmen_hub.providers.registry import PROVIDERS

OPEN_METEO, FIRST_FLASH_RADAR = "open-meteo", "mrms-aloft"
_LABELS = {"lightning": "Lightning", "radar": "Radar", "ahead": "The day ahead"}
_NOTHING_FREE = "no free source of lightning covers this position"


@dataclass(frozen=True)
class FeedWishes:
    """What the options of `init` ask for."""

    free: bool = False
    open_meteo: bool = False
    accept_late: bool = False


@dataclass(frozen=True)
class ChosenFeed:
    provider: Provider[Any]
    accept_late: bool = False

    @property
    def key_file(self) -> str | None:
        return f"{self.provider.name}.key" if self.provider.key else None

    @property
    def summary(self) -> str:
        provider = self.provider
        return f"{_LABELS[provider.gives]}: {provider.title}. {provider.terms.rstrip('.')}."

    @property
    def lateness(self) -> str:
        return (
            f"{self.provider.title} can report a flash {self.provider.delay_s / 60:.0f} minutes"
            " after it fell. A zone may still be clear then, with people outside under lightning."
        )


def choose_feeds(
    zone: Zone, country: str | None, wishes: FeedWishes, *, has_mills: bool
) -> list[ChosenFeed]:
    """Refuses a site that nothing could ever warn or clear."""
    chosen = best_free(zone, country) if wishes.free else []
    if wishes.free and not (has_mills or any(one.gives == "lightning" for one in chosen)):
        raise InputError(
            f"{_NOTHING_FREE}, so nothing was written. If the position is right (south and west"
            " are negative), the site needs a field mill (--mill PORT) or a paid feed: see"
            " docs/sources.md"
        )
    if wishes.open_meteo:
        chosen.append(PROVIDERS[OPEN_METEO])
    return [ChosenFeed(one, one.late and wishes.accept_late) for one in chosen]


def best_free(zone: Zone, country: str | None) -> list[Provider[Any]]:
    """The best free source of lightning, if there is one, and all the free radar and forecasts."""
    here = [p for p in PROVIDERS.values() if not p.only_when_asked and covers(p, zone, country)]
    lightning = [one for one in here if one.gives == "lightning"]
    lightning.sort(key=lambda one: (one.late, bool(one.key), one.error_km_at(zone.centre)))
    return lightning[:1] + [one for one in here if one.gives != "lightning"]


def gaps(providers: Sequence[Provider[Any]], *, has_mills: bool) -> Iterator[str]:
    """What the free sources leave undone."""
    if all(one.gives != "lightning" for one in providers):
        needs = "the site's mills" if has_mills else "a field mill or a paid feed"
        yield f"{_NOTHING_FREE.capitalize()}, so only {needs} can warn it or clear it."
    if all(one.name != FIRST_FLASH_RADAR for one in providers) and not has_mills:
        yield "No free radar here can warn of a storm before its first flash. A field mill can."
    if all(one.gives != "ahead" for one in providers):
        yield (
            "No forecast for the day ahead is free here for every use. For non-commercial use, add"
            f' a feed with the provider "{OPEN_METEO}".'
        )


def limits(feeds: Sequence[ChosenFeed], *, has_mills: bool) -> Iterator[str]:
    """What the user must do or know before relying on the free feeds."""
    yield from gaps([feed.provider for feed in feeds], has_mills=has_mills)
    for feed in feeds:
        provider = feed.provider
        if provider.key:
            yield f"{provider.title} needs a free key. {feed.key_file} must hold {provider.key}"
        if provider.late and feed.accept_late:
            yield f"{feed.lateness} You have accepted that, so it can give an all-clear alone."
        elif provider.late and has_mills:
            yield f"{feed.lateness} So it gives an all-clear only together with the site's mills."
        elif provider.late:
            yield (
                f"{feed.lateness} So it raises warnings, but gives no all-clear, and the zone stays"
                " unknown, until you accept that with accept_late_warnings = true in hub.toml."
            )


def covers(provider: Provider[Any], zone: Zone, country: str | None) -> bool:
    if isinstance(provider, Nws) and country not in provider.countries:
        return False
    return provider.sees(zone)
