"""Whether the horn is outside its hours. The hub says so, and the siren's own clock has no part."""

import math

from pydantic import ValidationError

from fulmen_core.alerts import STATE_LIFETIME_S
from fulmen_core.siren import SirenHours

# A retained message may be a dead hub's. It counts only until a living hub would have spoken.
RETAINED_S = 5.0


class Hours:
    """The horn stays silent only while the hub keeps saying that it may."""

    def __init__(self) -> None:
        self._quiet_until_s = self._heard_s = -math.inf
        self._was_quiet = False

    def begin_with(self, payload: bytes, retained: bool, now_s: float) -> bool:
        """Takes in a message, and says whether the horn's hours begin with it."""
        try:
            quiet_for_s = SirenHours.model_validate_json(payload).quiet_for_s
        except ValidationError:
            self._quiet_until_s = self._heard_s = -math.inf
            return False
        if retained:
            # Otherwise a link that keeps breaking could renew the silence for ever.
            if self._heard_s == -math.inf:
                self._quiet_until_s, self._heard_s = now_s + min(quiet_for_s, RETAINED_S), now_s
            return False
        was_quiet, self._was_quiet = self._was_quiet, quiet_for_s > 0
        self._quiet_until_s, self._heard_s = now_s + quiet_for_s, now_s
        return was_quiet and not self._was_quiet

    def quiet(self, now_s: float) -> bool | None:
        """None if the hub has said nothing of hours lately."""
        return now_s < self._quiet_until_s if now_s - self._heard_s <= STATE_LIFETIME_S else None
