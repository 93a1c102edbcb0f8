"""Zone states as a consumer receives them."""

import json


def state_json(level, seq, **more):
    times = dict.fromkeys(("since", "issued_at", "valid_until"), "2030-01-01T00:00:00Z")
    state = {"site": "field", "zone": "pitch", "level": level, "seq": seq, "reasons": [], **times}
    return json.dumps(
        {**state, "earliest_clear": None, "covered": True, "mills_only": True, **more}
    ).encode()
