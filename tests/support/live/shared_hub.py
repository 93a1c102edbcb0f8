"""One hub process for many tests' sites, since each start costs seconds of CPU."""

import threading

from support.live.processes import Fulmen


class SharedHub:
    """It starts or stops once every test that it expects has asked for that."""

    def __init__(self, log, exits):
        self._log, self._exits, self._hub = log, exits, None
        self._expected, self._asking, self._round = set(), {}, 0
        self._changed = threading.Condition()

    def expect(self, lab):
        self._expected.add(lab)

    def excuse(self, lab):
        """For a test that has ended, or has a hub of its own."""
        with self._changed:
            self._expected.discard(lab)
            self._changed.notify_all()

    def start(self, lab, config):
        def start(configs):
            self._hub = self._exits.enter_context(Fulmen(self._log, "hub", *configs))

        self._together(lab, config, start)
        return self._hub

    def stop(self, lab):
        self._together(lab, None, lambda _: self._hub.stop())

    def _together(self, lab, config, act):
        with self._changed:
            self._asking[lab], mine = config, self._round
            self._changed.wait_for(
                lambda: self._round > mine or self._expected <= self._asking.keys()
            )
            if self._round == mine:
                configs, self._asking, self._round = list(self._asking.values()), {}, mine + 1
                self._changed.notify_all()
                act(configs)
