"""A live siren: the link, the pins and the loop around `Horn.step`."""

import contextlib
import logging
import math
import secrets
import threading
from collections import deque
from queue import Empty, SimpleQueue

from fulmen_core import topics
from fulmen_core.alerts import STATE_LIFETIME_S, STATE_REPEAT_S, Level, ZoneState
from fulmen_core.clock import Clock, system_clock
from fulmen_core.follower import Follower
from fulmen_core.link import Received
from fulmen_core.links import Links
from fulmen_core.process import report_progress
from fulmen_core.siren import MOST_SOUNDED, SirenStatus, Sounded, hours_topic, status_topic
from fulmen_edge.disk.writer import DiskWriter
from fulmen_edge.drivers.gpio import Pin, open_output
from fulmen_edge.runtime.workers import Workers
from fulmen_edge.siren.config import SirenConfig
from fulmen_edge.siren.horn import Horn, Playing
from fulmen_edge.siren.hours import Hours
from fulmen_edge.siren.saved_alarm import SavedAlarm

log = logging.getLogger(__name__)

STEP_S = 0.1
_SAVE_PAUSE_S = 1.0


class Siren:
    def __init__(self, config: SirenConfig, clock: Clock = system_clock) -> None:
        self._config, self._clock = config, clock
        self._inbox: SimpleQueue[Received] = SimpleQueue()
        self._hours, self._hours_topic = Hours(), hours_topic(config.site, config.name)
        # The hours come first, so that a retained warning does not sound before they are known.
        followed = [self._hours_topic, topics.zone(config.site, config.zone, "state")]
        self._link = Links(config.brokers, followed, self._inbox.put)
        self._follower = Follower()
        self._disk = DiskWriter(_SAVE_PAUSE_S)
        self._workers = Workers({"disk": self._disk.run})
        self._saved = SavedAlarm(config.data_dir / f"{config.name}.sheltering", self._disk)
        self._horn = Horn(Level(config.sounds_on), config.drills, self._saved.alarm)
        self._pins: dict[int, Pin] = {}
        self._sounded: deque[tuple[str, Playing]] = deque(maxlen=MOST_SOUNDED)
        self._withheld: deque[tuple[str, Playing]] = deque(maxlen=MOST_SOUNDED)
        self._problems: dict[object, str | None] = {}
        self._believed_s = self._linked_s = clock().mono_s
        self._reported: tuple[object, ...] = ()
        self._reported_s = -math.inf

    def run(self, stop: threading.Event) -> None:
        # Claiming a pin loads its library from the disk, which the loop must never wait for.
        self._switch(self._config.horn_pin, False)
        self._switch(self._config.strobe_pin, True)
        # The pins go off first, since the last save may have to wait for the disk.
        with self._workers.running():
            try:
                with self._link:
                    while not stop.is_set():
                        self._step()
            finally:
                for number in self._pins:
                    self._switch(number, False)
                for pin in self._pins.values():
                    pin.close()

    def _step(self) -> None:
        received = []
        with contextlib.suppress(Empty):
            received.append(self._inbox.get(timeout=STEP_S))
        received += (self._inbox.get() for _ in range(self._inbox.qsize()))
        config, now_s = self._config, self._clock().mono_s
        for topic, payload, retained, via in received:
            if topic != self._hours_topic:
                self._follower.hear(payload, retained, now_s, via.broker)
            elif self._hours.begin_with(payload, retained, now_s):
                self._horn.announce_again()
        state = self._follower.state(now_s)
        horn, strobe = self._horn.step(state, now_s, bool(self._hours.quiet(now_s)))
        horn, strobe = self._switch(config.horn_pin, horn), self._switch(config.strobe_pin, strobe)
        if horn and (playing := _added(self._sounded, self._horn.playing)):
            log.info("sounding %s", playing.signal.replace("_", "-"))
        if withheld := _added(self._withheld, self._horn.withheld):
            log.info("not sounding %s: it is outside the horn's hours", withheld.signal)
        self._saved.keep(self._horn.sheltering)
        self._report(state, horn, strobe, now_s)

    def _switch(self, number: int | None, on: bool) -> bool:
        """Sets a pin, and returns what it reads afterwards."""
        if number is None:
            return False
        try:
            if number not in self._pins:
                self._pins[number] = open_output(number, self._config.active_high)
            self._pins[number].value = on
            switched = bool(self._pins[number].value)
        except Exception as error:
            self._note(number, f"cannot drive GPIO {number}: {error}")
            return False
        self._note(number, None if switched == on else f"GPIO {number} does not switch")
        return switched

    def _report(self, state: ZoneState | None, horn: bool, strobe: bool, now_s: float) -> None:
        config = self._config
        self._believed_s = now_s if state else self._believed_s
        deaf = now_s - self._believed_s > STATE_LIFETIME_S
        silence = self._link.problem or f"hears nothing about zone {config.zone}"
        self._note("hub", silence if deaf else None)
        # While the hub is heard through one broker, nothing else would show that another is lost.
        unlinked = self._link.any_problem
        self._linked_s = self._linked_s if unlinked else now_s
        lasting = now_s - self._linked_s > STATE_LIFETIME_S and not self._link.problem
        self._note("brokers", unlinked if lasting else None)
        self._note("disk", self._disk.problem)
        for name, failure in self._workers.problems.items():
            self._note((name, "thread"), failure and f"its {name} thread {failure}")
        level = state.level if state else Level.UNKNOWN
        problem = "; ".join(filter(None, self._problems.values()))[:500] or None
        quiet, link = self._hours.quiet(now_s), self._link
        gist = (level, horn, strobe, problem, quiet, link.connections, link.problem)
        if gist == self._reported and now_s - self._reported_s < STATE_REPEAT_S:
            return
        self._reported, self._reported_s = gist, now_s
        status = SirenStatus(
            site=config.site,
            siren=config.name,
            zone=config.zone,
            level=level,
            horn=horn,
            strobe=strobe,
            sounded=_with_ages(self._sounded, now_s),
            problem=problem,
            quiet=quiet,
            withheld=_with_ages(self._withheld, now_s),
        )
        self._link.publish(status_topic(config.site, config.name), status.model_dump_json())
        report_progress()

    def _note(self, about: object, problem: str | None) -> None:
        if problem and problem != self._problems.get(about):
            log.warning("%s", problem)
        self._problems[about] = problem


def _added(signals: deque[tuple[str, Playing]], signal: Playing | None) -> Playing | None:
    """Gives a signal an id and adds it, if it is new."""
    if signal is None or (signals and signals[-1][1] is signal):
        return None
    signals.append((secrets.token_hex(8), signal))
    return signal


def _with_ages(signals: deque[tuple[str, Playing]], now_s: float) -> list[Sounded]:
    return [Sounded(id=name, signal=one.signal, age_s=now_s - one.began_s) for name, one in signals]
