"""A test message, which tries one target without saying anything about lightning."""

import uuid

from fulmen_core.clock import to_datetime
from fulmen_hub.messages.notice import Notice, NoticeKind, one_line
from fulmen_hub.messages.progress import Progress
from fulmen_hub.sending.people import flaw_in
from fulmen_hub.sending.senders import send
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.settings.outputs import Recipient, Route


def send_test(config: HubConfig, route: Route, by: str, wall_s: float) -> str | None:
    """Sends once, whatever the target's hours. Returns None, or what went wrong."""
    time = to_datetime(wall_s)
    notice = Notice(
        id=str(uuid.uuid4()),
        site=config.site,
        zone=None,
        kind=NoticeKind.TEST,
        time=time,
        title=one_line(f"TEST of lightning messages: {config.title or config.site}"),
        text=f"Sent by {one_line(by)} at {time.astimezone(config.time_zone):%H:%M:%S %Z}."
        " This says nothing about lightning, and you need do nothing.",
    )
    problem = send(route, notice, Progress())
    return problem or (flaw_in(route) if isinstance(route, Recipient) else None)
