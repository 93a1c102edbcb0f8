"""The rules as they run must decide exactly as their plain form does."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fulmen_core.area import Area
from fulmen_core.clock import Instant
from fulmen_core.rules import cohorts, sifting, zone_index
from fulmen_core.rules.inputs import Covering, EvidenceKind, Source
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.sightings import Sightings
from fulmen_core.rules.site import Rules
from fulmen_core.rules.teams import teams
from fulmen_core.rules.triggers import Triggers
from fulmen_core.rules.zone import ZoneRules
from support import plain_rules
from support.globe import ORIGINS, around, circle, moved, polygon, shapes
from support.spells import GAPS_S, HAPPENINGS, Spell

# A step: the time since the last, what happens in it, and whether anyone reads the reasons.
steps = st.tuples(
    st.sampled_from(GAPS_S), st.lists(st.sampled_from(HAPPENINGS), max_size=3), st.booleans()
)


def gist(zone):
    return zone.level, zone.covered, zone.sheltering, zone.requires


def whole(zone, now_s):
    return list(zone.holds.items()), zone.decision(Instant(now_s, now_s)), zone.teams, zone.basis


def compare(spell, plan):
    quick = Rules(spell.zones, spell.sources)
    plain = plain_rules.PlainRules(spell.zones, spell.sources)
    told = {}
    for gap_s, happenings, read in [*plan, (1, [], True)]:
        inputs, options, changes = spell.step(gap_s, happenings)
        for rules in (quick, plain):
            for name, change in changes:
                change(rules.zones[name])
            rules.step(inputs, spell.now_s, **options)
        for name, true in plain.zones.items():
            zone = quick.zones[name]
            assert gist(zone) == gist(true)
            # Whoever follows `changed` misses nothing.
            news = true.level, true.covered, {key: one.level for key, one in true.holds.items()}
            assert name in quick.changed or told[name] == news
            told[name] = news
            if read:
                assert whole(zone, spell.now_s) == whole(true, spell.now_s)
        quick.changed.clear()


@settings(max_examples=60)
@given(st.data(), st.sampled_from(ORIGINS), st.integers(0, 2**32))
def test_levels_holds_reasons_and_earliest_clears_are_those_of_the_plain_form(data, origin, seed):
    ground = data.draw(st.lists(shapes(origin, 40), min_size=2, max_size=7))
    compare(Spell(origin, ground, seed), data.draw(st.lists(steps, min_size=25, max_size=50)))


def seeded(seed):
    rng, origin = random.Random(seed), ORIGINS[seed % len(ORIGINS)]
    centres = [moved(origin, rng.uniform(-30, 30), rng.uniform(-30, 30)) for _ in range(6)]
    ground = [circle(at, rng.choice([0, 2])) for at in centres[:4]]
    ground += [polygon(at, 8, [1, 0.2, 1, 0.6]) for at in centres[4:]]
    plan = [
        (rng.choice(GAPS_S), rng.choices(HAPPENINGS, k=rng.randrange(4)), rng.random() < 0.5)
        for _ in range(50)
    ]
    return Spell(origin, ground, seed), plan


def only_at_first(rules, zone):
    rules.changed.add(zone.zone.name)
    if zone not in rules._cohorts._keys:
        rules._cohorts.changed.add(zone)


SEEDS = 12
SABOTAGES = {
    "the index is ten metres short": (zone_index, "_ROUNDING_KM", -0.01),
    "a strike on a ring is not measured again": (sifting, "_ROUNDING_KM", -1.0),
    "mills reach less far": (sifting, "_REACH_KM", {EvidenceKind.FIELD: 5.0}),
    "volleys run across other evidence": (sifting, "_volley_starts", lambda _, s: [s[0]] * len(s)),
    "hints are overlooked": (Triggers, "may_agree", lambda *_: False),
    "sifted strikes are forgotten": (Triggers, "note_strikes", lambda *_: None),
    "a prolonged hold is not": (ZoneRules, "holds", property(lambda zone: zone._holds)),
    "all zones are one cohort": (ZoneRules, "cohort", 0),
    "a changed zone stays in its cohort": (Rules, "_note_change", only_at_first),
    "a zone leaves its cohort unreviewed": (cohorts._Cohort, "remove", lambda *_: None),
}


def test_the_seeded_spells_agree_without_sabotage():
    for seed in range(SEEDS):
        compare(*seeded(seed))


@pytest.mark.parametrize("sabotage", SABOTAGES)
def test_the_comparison_notices(sabotage, monkeypatch):
    monkeypatch.setattr(*SABOTAGES[sabotage])
    with pytest.raises(AssertionError):
        for seed in range(SEEDS):
            compare(*seeded(seed))


def zone_of(shape):
    return Zone.model_validate({"name": "z", **shape})


@settings(max_examples=40)
@given(st.data(), st.sampled_from(ORIGINS))
def test_teams_of_mills_are_those_of_the_plain_form(data, origin):
    zone = zone_of(data.draw(shapes(origin, 3, sizes_km=(0.3, 2, 5, 8))))
    places = data.draw(st.lists(around(zone.centre, 10), min_size=3, max_size=9))
    mills = {f"m{9 - number}": at for number, at in enumerate(places)}
    sources = [Source(name, Covering.MILLS, at) for name, at in mills.items()]
    assert teams(zone, sources, Covering.MILLS) == plain_rules.mill_teams(zone, mills)


@settings(max_examples=100)
@given(st.data(), st.sampled_from(ORIGINS), st.sampled_from([60, 3000, 9000]))
def test_an_area_spans_what_it_does_in_the_plain_form(data, origin, size_km):
    area = Area.model_validate(data.draw(shapes(origin, 1, sizes_km=[size_km])))
    edge = area.shape.exterior.interpolate(data.draw(st.floats(0, 1)), normalized=True)
    zone = zone_of(data.draw(shapes(moved(area.centre, edge.x, edge.y), 60, sizes_km=[2, 8])))
    assert area.spans(zone, 24.0) == plain_rules.spans(area, zone, 24.0)


seen = st.tuples(st.sampled_from("ab"), st.lists(st.integers(0, 30), min_size=1, max_size=4))


@given(st.lists(st.tuples(seen, st.sampled_from([None, "v1", "v2"]))), st.integers(0, 30))
def test_a_partner_is_the_latest_sighting_that_is_kept(added, at_s):
    sightings, models = Sightings(keep_s=20), {}
    for (name, times_s), model in added:
        sightings.add(name, sorted(times_s), model)
        models |= dict.fromkeys(times_s if name == "b" else (), model)
    newest_s = max(models, default=math.inf)
    near = [time_s for time_s in models if abs(time_s - at_s) <= 5 and time_s >= newest_s - 20]
    expected = (max(near), "b", models[max(near)]) if near else None
    assert sightings.partner("a", at_s, 5) == expected


def test_a_long_flood_keeps_the_first_and_last_strike_of_each_second():
    sightings = Sightings(keep_s=100)
    for second in range(1000):
        sightings.add("feed", [second + part / 64 for part in range(64)], None)
        sightings.thin("feed")
    assert len(sightings._times_s["feed"]) <= 300
    assert sightings.partner("mill", 950, 0).at_s == 950
    assert sightings.partner("mill", 950.98, 0.01).at_s == 950 + 63 / 64
