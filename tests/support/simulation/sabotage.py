"""Safeguards that can be switched off one at a time, to show that the simulation can fail."""

import contextlib
import functools
import math
from dataclasses import replace
from pkgutil import resolve_name
from unittest.mock import patch

from fulmen_core.rules.coverage import SourceCoverage
from fulmen_hub.feeds.routes import RouteReview
from fulmen_hub.outputs.timetable import ALWAYS
from fulmen_models.gridded.scene import grid_around
from fulmen_models.readers.envelope import Envelope
from fulmen_models.readers.records import Strikes

_CHECKS = "fulmen_hub.decide.ingest.strike_checks.StrikeChecks"
_CHECKPOINT = "fulmen_hub.decide.checkpoint"
_CHANGES = "fulmen_hub.decide.changes"
_RECONFIGURATION = f"{_CHANGES}.reconfiguration.Reconfiguration"


def _wrapped(name, wrapper):
    """Replaces a function by `wrapper(original, ...)`."""
    original = resolve_name(name)
    return patch(name, functools.wraps(original)(lambda *a, **k: wrapper(original, *a, **k)))


def _silenced(name, answer=None):
    return _wrapped(name, lambda *_, **__: answer)


def _envelopes(change):
    modules = ("fulmen_hub.feeds.pages", "fulmen_hub.runtime.own_topic")
    return [_wrapped(f"{name}.envelope_of", lambda real, *a: change(real(*a))) for name in modules]


def _books_what_it_never_asked(real, reader, document, strikes, arrival, *more):
    span = real(reader, document, strikes, arrival, *more)
    feed = reader._feed
    return span and (span[1] - feed.window_s + feed.delay_s, span[1])


def _all_or_nothing(real, checks, answer, *more):
    if answer.problem:
        return real(
            checks, replace(answer, strikes=Strikes.merged([]), problem=None, span=None), *more
        )
    return real(checks, answer, *more)


def _centres_only(real, document):
    file = real(document)
    return replace(file, strikes=replace(file.strikes, extent=file.strikes.extent[:0]))


def _needs_a_grid(real, config, view):
    grid_around([zone.centre for zone in config.zones])
    return real(config, view)


def _reads_the_clock_once(real, poller, clock):
    return real(poller, functools.cache(clock))


def _releases_all(real, overrides, action):
    holds = {k: "" for rules in overrides._zones.values() for k, v in rules.holds.items() if v.hold}
    return action.model_copy(update={"ended": holds}) if action.kind == "release" else action


SAFEGUARDS = {
    "ask from where coverage ends": lambda: [
        _wrapped("fulmen_hub.feeds.strikes.StrikeReader.resume_s", lambda _, __, now_s: now_s),
        _wrapped("fulmen_hub.feeds.strikes.StrikeReader._span", _books_what_it_never_asked),
    ],
    "notice pages and caps": lambda: _envelopes(lambda found: Envelope(error=found.error)),
    "notice errors sent as answers": lambda: _envelopes(lambda found: replace(found, error=None)),
    "doubt wrong times and places": lambda: [
        _silenced(f"{_CHECKS}._misdated"),
        _silenced(f"{_CHECKS}._misplaced", ()),
    ],
    "compare clocks": lambda: [
        _silenced(f"{_CHECKS}._clocks", ()),
        patch("fulmen_hub.feeds.web.MAX_CLOCK_SKEW_S", math.inf),
        patch("fulmen_hub.providers.contract.MAX_CLOCK_SKEW_S", math.inf),
    ],
    "know a provider's answers": lambda: [
        _wrapped("fulmen_hub.providers.queries.Page.unless", lambda _, page, __: page)
    ],
    "keep lightning apart from radar": lambda: [
        _wrapped(
            "support.simulation.substitutes._SharedProcesses.__getitem__",
            lambda real, processes, _: real(processes, "weather"),
        )
    ],
    "fetch a damaged file again": lambda: [
        _wrapped(
            "fulmen_hub.providers.files.NewFiles._read",
            lambda _, files, file, body, *__: files._provider.read(files._connection, file, body),
        )
    ],
    "stop covering when a link breaks": lambda: [
        _silenced("fulmen_hub.decide.ingest.intake.Intake.interrupt", ())
    ],
    "know which broker carries a feed": lambda: [
        _silenced("fulmen_hub.feeds.routes.FeedRoutes.review", RouteReview(None, False, False))
    ],
    "speak on every broker": lambda: [
        _wrapped(
            "fulmen_core.links.Links.publish",
            lambda _, links, *message, **how: links.each[0].publish(*message, **how),
        )
    ],
    "count a slow feed's strikes": lambda: [
        _wrapped(
            "fulmen_core.rules.zone.ZoneRules._waited_out",
            lambda real, rules, until_s, _: real(rules, until_s, 0.0),
        )
    ],
    "keep the good rows": lambda: [_wrapped(f"{_CHECKS}.take", _all_or_nothing)],
    "use a flash's extent": lambda: [
        _wrapped("fulmen_models.readers.glm.parse_glm", _centres_only)
    ],
    "bound the work in a step": lambda: [
        patch("fulmen_hub.decide.site.MOST_STRIKES_PER_STEP", 10**9),
        _silenced("fulmen_core.rules.sifting._is_located_strike", False),
    ],
    "take a storm's report": lambda: [
        patch("fulmen_hub.runtime.input_limits.MAX_REPORT_BYTES", 262_144)
    ],
    "run feeds without a grid": lambda: [
        _wrapped("fulmen_hub.feeds.service.inputs_of", _needs_a_grid)
    ],
    "read the clock after a pause": lambda: [
        _wrapped("fulmen_hub.feeds.worker.Poller.poll", _reads_the_clock_once)
    ],
    "release only one's own hold": lambda: [
        _wrapped("fulmen_hub.decide.overrides.OperatorOverrides.resolved", _releases_all)
    ],
    "wait out what was forgotten": lambda: [_silenced(f"{_CHECKPOINT}.note_state_loss")],
    "pass holds to a renamed zone": lambda: [
        _wrapped(
            f"{_CHANGES}.succession.Succession.heirs",
            lambda _, change, old: [old] * (old in change.ids),
        ),
        _silenced(f"{_CHECKPOINT}.settle_strays"),
    ],
    "judge a changed zone again": lambda: [_silenced(f"{_RECONFIGURATION}._judge", ())],
    "carry holds through a change": lambda: [
        _silenced(f"{_CHANGES}.succession.Succession.carry_holds")
    ],
    "keep coverage through a change": lambda: [
        _wrapped(
            f"{_RECONFIGURATION}._running_coverage",
            lambda real, *both: {name: SourceCoverage() for name in real(*both)},
        )
    ],
    "read stored evidence back": lambda: [_silenced("fulmen_hub.upkeep.recall._stored", ())],
    "announce a warning when hours begin": lambda: [
        _wrapped(
            "fulmen_hub.outputs.routing._Target.has_heard", lambda _, one, key: key in one.open
        ),
        _silenced("fulmen_edge.siren.horn.Horn.announce_again"),
    ],
    "keep to the hours": lambda: [
        _silenced("fulmen_hub.outputs.timetable.Timetable.shift", ALWAYS)
    ],
    "notice a rival": lambda: [
        _silenced("fulmen_hub.runtime.hub.Hub._refuse_if_later"),
        _silenced("fulmen_hub.decide.site.Site._rival"),
    ],
    "notice a clock set back": lambda: [
        _silenced("fulmen_hub.decide.ingest.feed_ledger.FeedLedger.placed_wall_s")
    ],
    "let only the hub publish states": lambda: [
        _silenced("fulmen_hub.runtime.broker_rights.anyone_may_publish", True)
    ],
    "doubt a mill that died": lambda: [
        _silenced("fulmen_edge.quality.liveness.LivenessCheck.doubt")
    ],
    "tell people again after a restore": lambda: [
        _silenced(f"{_CHECKPOINT}._announce_anew"),
        patch(
            "fulmen_hub.messages.view.View.state_loss_id", property(lambda _: "", lambda *_: None)
        ),
    ],
}


@contextlib.contextmanager
def without(safeguard):
    with contextlib.ExitStack() as exits:
        for change in SAFEGUARDS[safeguard]() if safeguard else ():
            exits.enter_context(change)
        yield
