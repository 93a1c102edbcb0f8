"""The outcome of one check."""

from typing import Literal, NamedTuple


class Verdict(NamedTuple):
    grade: Literal["ok", "warn", "FAIL"]
    subject: str
    text: str


def ok(subject: str, text: str) -> Verdict:
    return Verdict("ok", subject, text)


def warn(subject: str, text: str) -> Verdict:
    return Verdict("warn", subject, text)


def fail(subject: str, text: str) -> Verdict:
    return Verdict("FAIL", subject, text)
