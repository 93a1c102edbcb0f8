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
    chosen: list[Provider[Any]] = []
    if wishes.free:
        here = [one for one in PROVIDERS.values() if _is_free_for(one, zone, country)]
        lightning = [one for one in here if one.gives == "lightning"]
        if not (lightning or has_mills):
            raise InputError(
                f"{_NOTHING_FREE}, so nothing was written. If the position is right (south and west"
                " are negative), the site needs a field mill (--mill PORT) or a paid feed: see"
                " docs/sources.md"
            )
        lightning.sort(key=lambda one: (one.late, bool(one.key), one.error_km_at(zone.centre)))
        chosen = lightning[:1] + [one for one in here if one.gives != "lightning"]
    if wishes.open_meteo:
        chosen.append(PROVIDERS[OPEN_METEO])
    return [ChosenFeed(one, one.late and wishes.accept_late) for one in chosen]


def limits(feeds: Sequence[ChosenFeed], *, has_mills: bool) -> Iterator[str]:
    """What the user must do or know before relying on the free feeds."""
    gives = {feed.provider.gives for feed in feeds}
    if "lightning" not in gives:
        yield f"{_NOTHING_FREE.capitalize()}, so only the site's mills can warn it or clear it."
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
    if FIRST_FLASH_RADAR not in [feed.provider.name for feed in feeds] and not has_mills:
        yield "No free radar here can warn of a storm before its first flash. A field mill can."
    if "ahead" not in gives:
        yield (
            "No forecast for the day ahead is free here for every use. For non-commercial use, add"
            f' a [[feed]] with provider = "{OPEN_METEO}" to hub.toml.'
        )


def _is_free_for(provider: Provider[Any], zone: Zone, country: str | None) -> bool:
    if isinstance(provider, Nws) and country not in provider.countries:
        return False
    return not provider.only_when_asked and provider.sees(zone)
