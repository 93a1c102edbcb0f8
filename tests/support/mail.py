"""A mail server on loopback."""

import contextlib
import email
import email.policy

from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Message

from support.servers import free_port


class Mailbox(Message):
    def __init__(self):
        super().__init__()
        self.mails = []

    def handle_message(self, message):
        self.mails.append(email.message_from_bytes(bytes(message), policy=email.policy.default))


@contextlib.contextmanager
def mail_server():
    """What it has taken is in `handler.mails`."""
    server = Controller(Mailbox(), "127.0.0.1", free_port(), ready_timeout=60)
    server.start()
    try:
        yield server
    finally:
        server.stop()
