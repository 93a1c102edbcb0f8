"""Drawing a site, its true storms and what befalls it, from a seed."""

import random
from dataclasses import dataclass, replace

TRANSPORTS = ("own topic", "topic", "folder", "url", "ranged url", "goes")
# From this seed on, a site's first feed is a public provider.
FIRST_PROVIDER_SEED = 100_000
# Each one's delay and `every` as the manual gives them, and the seconds between two requests.
PROVIDERS = {
    "goes-east": (60, 30, 5),
    "goes-west": (60, 30, 5),
    "eumetsat-li": (660, 60, 20),
    "fmi": (300, 30, 15),
    "dmi": (300, 30, 15),
    "met-norway": (300, 30, 15),
    "nea": (245, 30, 15),
    "xweather": (60, 60, 60),
}
# With these seeds a site also follows the providers of radar and forecasts for its region.
WEATHER_SEEDS = range(150_000, 200_000)
WEATHER = {
    "goes-east": ("mrms", "mrms-aloft", "hrrr", "nws"),
    "goes-west": ("mrms-aloft", "hrrr"),
    "fmi": ("opera", "open-meteo"),
}
# Their forecasts have a storm in the hour that begins then.
STORMY_FROM_S = 5 * 3600
# From this seed on, an admin changes the settings, and people and horns may have hours.
FIRST_CHANGE_SEED = 200_000
# From this seed on, a site has two brokers, and one or the other is mostly in trouble.
FIRST_BROKERS_SEED = 300_000
# From this seed on nothing else happens, so whatever the loss of a broker costs a zone shows.
FIRST_CALM_SEED = 350_000
ROOM_FOR_ONE_ZONE = ("dmi", "nea", "xweather")
# Kinds of trouble, each with the shortest and longest that it lasts.
HUB_FAULTS = {
    "kill": (0, 90),
    "restart": (0, 90),
    "freeze": (2, 40),
    "stall link": (2, 40),
    "cut link": (1, 30),
    "fill disk": (5, 60),
    "stall disk": (3, 30),
    "step clock": (10, 90),
    "restore": (0, 5),
    "lose database": (0, 5),
    "damage database": (10, 30),
    "rename zone": (20, 200),
    "widen zone": (20, 90),
    "rival": (10, 200),
}
BROKER_FAULTS = {"restart": (1, 20), "restart with old state": (1, 20)}
DEVICE_FAULTS = {
    "kill": (0, 40),
    "freeze": (2, 12),
    "stall link": (2, 40),
    "cut link": (1, 60),
    "fill disk": (5, 60),
    "step clock": (10, 90),
    "damage files": (0, 10),
}
MILL_FAULTS = dict.fromkeys(
    ("silent", "rotor", "die in storm", "stick", "saturate", "drift", "damp"), (10, 240)
)
FEED_FAULTS = dict.fromkeys(
    (
        *("lag", "page", "cap", "repeat", "refuse", "error", "hang", "drop", "reorder", "flood"),
        *("local time", "swap", "bad row", "cut short", "change format", "pause", "kill"),
    ),
    (5, 60),
) | {"run behind": (60, 200)}
WEATHER_FAULTS = dict.fromkeys(
    ("lag", "page", "refuse", "error", "hang", "drop", "cut short", "pause", "kill"), (10, 240)
)
ACTIONS = {
    "thunder": (0, 0),
    "hold": (30, 240),
    "release": (0, 0),
    "drill": (10, 60),
    "take out": (10, 90),
}


@dataclass(frozen=True)
class Feed:
    name: str
    transport: str
    delay_s: int
    every_s: int
    stamped: bool
    repeats: bool
    """Each answer holds the last ten minutes, and not just what is new."""
    only_on: int | None = None
    """The one broker of two that it publishes on."""


@dataclass(frozen=True)
class Zone:
    """Each lies far from the others. `mills` has the seconds between the readings of each mill."""

    name: str
    east_km: float
    polygon: bool
    mills: tuple[int, ...]
    relay: bool
    siren: bool

    @property
    def trips_on_watch(self):
        return self.siren

    @property
    def forecast_warns(self):
        return not self.polygon


@dataclass(frozen=True)
class Layout:
    dwell_s: int
    zones: tuple[Zone, ...]
    feeds: tuple[Feed, ...]
    broker_keeps_state: bool
    embedded: bool = False
    """The broker lives and dies with the hub, and a rival is a program that forges states."""
    weather: tuple[str, ...] = ()
    hours: tuple[int, int] | None = None
    """The horns and one webhook are on for the first many minutes, then off for the second."""
    brokers: int = 1

    @property
    def open_spans(self):
        on_s, off_s = (60 * minutes for minutes in self.hours or (0, 0))
        starts_s = (off_s + number * (on_s + off_s) for number in range(30 * bool(self.hours)))
        return [(start_s, start_s + on_s) for start_s in starts_s]

    @property
    def stations(self):
        """Each station's zone and cadence, by name. One with a relay and no mill has cadence 0."""
        return {
            f"{zone.name}-{number}": (zone, cadence_s)
            for zone in self.zones
            for number, cadence_s in enumerate(zone.mills or (0,) * zone.relay)
        }


@dataclass(frozen=True, order=True)
class Step:
    """Something that happens. `choice` settles whatever else there is to settle about it."""

    at_s: float
    target: str
    kind: str
    lasts_s: float = 0.0
    choice: int = 0
    brief: bool = False

    @property
    def end_s(self):
        return self.at_s + self.lasts_s

    @property
    def is_fault(self):
        return not self.target.startswith(("sky ", "operator ", "admin"))


def draw(seed, spells):
    """Returns a layout and its steps: spells of storms and trouble, with lulls between them."""
    rng = random.Random(seed)
    layout = replace(_layout(rng), embedded=seed % 5 == 3)
    if seed >= FIRST_BROKERS_SEED:
        layout = _with_two_brokers(layout, random.Random(f"{seed} feed"))
    elif seed >= FIRST_PROVIDER_SEED and (seed < FIRST_CHANGE_SEED or seed % 3 == 0):
        layout = _with_a_provider(layout, random.Random(f"{seed} provider"), seed in WEATHER_SEEDS)
    menus = [("hub", HUB_FAULTS, 1.0), ("broker", BROKER_FAULTS, 0.2 * (not layout.embedded))]
    menus += [(f"feed {feed.name}", FEED_FAULTS, 1.5) for feed in layout.feeds]
    menus += [(f"weather {name}", WEATHER_FAULTS, 0.7) for name in layout.weather]
    menus += [(f"siren {zone.name}", DEVICE_FAULTS, 0.3) for zone in layout.zones if zone.siren]
    for name, (_, cadence_s) in layout.stations.items():
        menus += [
            (f"station {name}", DEVICE_FAULTS, 0.4),
            (f"mill {name}", MILL_FAULTS, 0.3 * bool(cadence_s)),
        ]
    menus += [("webhook", {"refuse": (5, 60), "hang": (5, 60)}, 0.3)]
    menus += [(f"operator {name}", ACTIONS, 0.2) for name in ("ana", "ben")]
    lag_s = max((feed.delay_s + feed.every_s for feed in layout.feeds), default=0)
    steps, start_s = [], layout.dwell_s + 20.0
    for _ in range(spells):
        count = rng.choice((1, 1, 1, 2, 2, 3, 6, 20))
        # Each spell has its own few sources of trouble, so that they do not all mask each other.
        active = rng.choices(menus, [weight for *_, weight in menus], k=rng.randint(1, 4))
        spell = []
        for _ in range(count):
            target, kinds, _ = rng.choice(active)
            kind = rng.choice(list(kinds))
            at_s = start_s + rng.uniform(0, min(10 * count, 90))
            spell.append(_step(rng, at_s, target, kind, rng.uniform(*kinds[kind])))
        dangers = [one for zone in layout.zones for one in _danger(rng, layout, zone, spell)]
        if (extra := random.Random(f"{seed} {start_s}")).random() < 0.2:
            at_s = extra.choice(spell).at_s - extra.uniform(0, 25)
            dangers += [
                _step(extra, at_s, f"sky {extra.choice(layout.zones).name}", "forecast", 30)
            ]
        if layout.weather and extra.random() < 0.4:
            # Radar shows it within four minutes, and its warning outlasts the next frame by ten.
            at_s = extra.choice(spell).at_s + extra.uniform(-240, 240)
            dangers += [_step(extra, at_s, "sky z0", "core", 1000)]
        steps += spell + dangers
        ended_s = max(step.end_s if step.kind != "hold" else step.at_s for step in spell + dangers)
        # Mostly long enough for the zones to clear, since only a clear zone can be wrongly so.
        start_s = ended_s + rng.choice((0.3, 1.1, 1.1, 1.4)) * (layout.dwell_s + lag_s)
    return layout, sorted(step for step in steps if step.at_s > 0)


def _step(rng, at_s, target, kind, lasts_s=0.0, choice=None):
    choice = rng.randrange(1000) if choice is None else choice
    return Step(round(at_s, 2), target, kind, round(lasts_s), choice)


def _danger(rng, layout, zone, spell):
    """Danger is most easily missed when it comes alone, just before or in the midst of trouble."""
    near, sky = rng.choice(spell), f"sky {zone.name}"
    before_s = near.at_s - rng.uniform(0.1, 15)
    at_s = rng.choice((before_s, rng.uniform(near.at_s, near.end_s)))
    # A feed's trouble matters to the strikes that it delivers meanwhile, which are older.
    at_s -= sum(feed.delay_s for feed in layout.feeds if near.target == f"feed {feed.name}")
    kinds = ["strike", "strike", "strike", "near strike", "storm"] * bool(layout.feeds)
    kinds += ["field"] * len(zone.mills) * (6 if near.target.startswith(("mill", "station")) else 1)
    kinds += ["thunder", "hold", "two holds"] * (2 if near.target == "hub" else 1) + ["none"]
    kind, here = rng.choice(kinds), 1 + layout.zones.index(zone)
    if "strike" in kind:
        return [_step(rng, at_s, sky, kind)]
    if kind == "storm":
        return [_step(rng, at_s + rng.uniform(0, 90), sky, "strike") for _ in range(6)]
    if kind == "field":
        lasts_s = rng.choice((2 * max(zone.mills) + 10, 120))
        return [_step(rng, at_s - rng.choice((0, max(zone.mills))), sky, kind, lasts_s)]
    action, hold_s = "thunder" if kind == "thunder" else "hold", rng.choice((150, 150, 300))
    steps = [
        _step(rng, before_s if kind == "two holds" else at_s, "operator ana", action, hold_s, here)
    ]
    if kind == "two holds":
        steps += [
            _step(rng, before_s + 3, "operator ben", "hold", 60, here),
            _step(rng, before_s + rng.uniform(4, 50), "operator ben", "release", 0, here),
        ]
    return [] if kind == "none" else [replace(steps[0], lasts_s=0)] if kind == "thunder" else steps


def _with_two_brokers(layout, rng):
    """Its first feed comes through the brokers."""
    transport, only_on = rng.choice(("own topic", "topic")), rng.choice((None, None, 0, 1))
    first = [
        replace(
            one, transport=transport, stamped=one.stamped or "own" in transport, only_on=only_on
        )
        for one in layout.feeds[:1]
    ]
    return replace(layout, brokers=2, embedded=False, feeds=(*first, *layout.feeds[1:]))


def _with_a_provider(layout, rng, weather):
    name = rng.choice(list(WEATHER if weather else PROVIDERS))
    delay_s, every_s, _ = PROVIDERS[name]
    # The site now lies in its provider's region, which GOES may not see.
    others = (feed for feed in layout.feeds[1:] if feed.transport != "goes")
    return replace(
        layout,
        # The judge can fault an all-clear only between a strike's delay and its dwell.
        dwell_s=layout.dwell_s + delay_s + every_s,
        zones=layout.zones[: 1 if weather or name in ROOM_FOR_ONE_ZONE else 2],
        weather=WEATHER[name] if weather else (),
        feeds=(Feed("net0", name, delay_s, every_s, True, False), *others),
    )


def _layout(rng):
    feeds = []
    for number in range(rng.choice((0, 1, 1, 1, 1, 1, 2))):
        transport = rng.choice(TRANSPORTS)
        stamped = transport == "own topic" or rng.random() < 0.7
        delay_s, every_s = rng.choice((5, 5, 20, 20, 90)), rng.choice((6, 10, 20))
        delay_s, every_s = (60, 20) if transport == "goes" else (delay_s, every_s)
        feeds.append(Feed(f"net{number}", transport, delay_s, every_s, stamped, rng.random() < 0.4))
    zones = []
    for number in range(rng.choice((1, 3, 3))):
        count = rng.choice((0, 0, 0, 1, 2) if feeds else (1, 1, 2))
        mills = tuple(rng.choice((3, 10, 10, 30)) for _ in range(count))
        polygon, relay, siren = (rng.random() < share for share in (0.4, 0.4, 0.4))
        # Far enough to be forecast in tiles, and too far for one satellite.
        far = number == 2 and all(feed.transport != "goes" for feed in feeds)
        zones.append(
            Zone(f"z{number}", 2200.0 if far else 80.0 * number, polygon, mills, relay, siren)
        )
    return Layout(rng.choice((60, 60, 90)), tuple(zones), tuple(feeds), rng.random() < 0.5)
