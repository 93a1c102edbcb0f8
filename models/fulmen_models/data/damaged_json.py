"""The whole values in JSON that is damaged or cut short, in their nesting.

Libraries read a document that is cut at its end. None goes on after damage in the middle.
"""

import contextlib
import json
import re
from dataclasses import dataclass
from typing import Any

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
# A value is whole only if what ends it is there: "-80." may be what is left of -80.75. That also
# finds the start of the next string after a lost quotation mark.
_TOKEN = re.compile(
    r"[\s,]*+(?:(?P<open>[{\[])|(?P<close>[}\]])"
    rf"|(?P<key>{_STRING})\s*+:"
    rf"|(?P<plain>{_STRING}|[\w.+-]++)(?=\s*+[,}}\]])"
    r'|(?P<junk>"?(?:[^"{}\[\],\\]|\\.?)*+))'
)
# The decoder counts lines from the start of its text at each error, so it is given short pieces.
_PIECE = 2048
_DEEPEST = 32


@dataclass
class _Open:
    """An object or array whose end is still to come.

    `key` awaits its value. `number` is the place of the last member, if that is a number.
    Once an object is `broken`, plain values that follow may be another record's.
    """

    value: Any
    key: str | None = None
    number: str | int | None = None
    broken: bool = False

    @property
    def is_object(self) -> bool:
        return isinstance(self.value, dict)

    @property
    def holds_plain_values(self) -> bool:
        return bool(self.value) and not any(isinstance(item, dict) for item in self.value[-4:])

    def doubt_last_number(self) -> None:
        """A number just before damage may have been cut, or split at a decimal comma."""
        if self.number is not None:
            del self.value[self.number]
            self.number = None


def whole_values(text: str) -> list[Any]:
    """The objects and arrays at the top level. An object lacks the members that were damaged."""
    decoder, nest, at = json.JSONDecoder(), _Nest(), 0
    while (token := _TOKEN.match(text, at)) and token.end() > at:
        kind, at = token.lastgroup or "junk", token.end()
        word = token[kind]
        if kind == "open" and len(nest.open) < _DEEPEST:
            start = at - 1
            try:
                value, length = decoder.raw_decode(text[start : start + _PIECE])
            except (ValueError, RecursionError):
                nest.begin({} if word == "{" else [])
            else:
                nest.add_whole(value, starts_line=text[start - 1 : start] in "\r\n")
                at = start + length
        elif kind == "close":
            nest.close(word)
        elif word:
            with contextlib.suppress(ValueError):
                if kind in ("key", "plain"):
                    (nest.add_key if kind == "key" else nest.add_plain)(json.loads(word))
                    continue
            nest.skip(word)
    return [value for value in nest.open[0].value if isinstance(value, dict | list)]


class _Nest:
    """Puts each token where it fits. The first of `open` stands for the document."""

    def __init__(self) -> None:
        self.open = [_Open([])]

    def begin(self, value: Any) -> None:
        self._add_container(value)
        self.open.append(_Open(value))

    def add_whole(self, value: Any, starts_line: bool) -> None:
        if isinstance(value, dict):
            self._end_cut_record(value, starts_line)
        self._add_container(value)
        self.open[-1].key = None

    def add_key(self, key: str) -> None:
        top = self.open[-1]
        if not top.is_object and top.holds_plain_values and len(self.open) > 1:
            top.doubt_last_number()
            self._pop()
        if not self.open[-1].is_object and len(self.open) < _DEEPEST:
            self.begin({})
        top = self.open[-1]
        if top.is_object:
            top.broken |= key in top.value
            top.key, top.number = key, None

    def add_plain(self, value: Any) -> None:
        top = self.open[-1]
        if top.is_object and top.key is None:
            self.skip("")
        elif top.is_object:
            if not top.broken:
                top.value[top.key] = value
                top.number = top.key if isinstance(value, int | float) else None
            top.key = None
        else:
            top.value.append(value)
            top.number = -1 if isinstance(value, int | float) else None

    def skip(self, junk: str) -> None:
        top = self.open[-1]
        if not junk.startswith('"'):
            top.doubt_last_number()
        if top.is_object:
            top.broken |= top.key is None or "\n" in junk.rstrip()
            top.key = top.number = None
        elif not top.value or top.holds_plain_values:
            # What follows must not move up: a latitude would become a longitude.
            top.value += [None, None]
            top.number = None

    def close(self, bracket: str) -> None:
        top = self.open[-1]
        if len(self.open) == 1:
            return
        if top.is_object == (bracket == "}"):
            self._pop()
            return
        top.doubt_last_number()
        if top.is_object:
            self.skip(bracket)
        elif top.holds_plain_values and self.open[-2].is_object:
            self._pop()
            self._pop()

    def _pop(self) -> None:
        self.open.pop()
        self.open[-1].key = None

    def _add_container(self, value: Any) -> None:
        if self._lacks_key():
            self.open[-1].doubt_last_number()
        while self._lacks_key():
            self._pop()
        top = self.open[-1]
        top.number = None
        if not top.is_object:
            top.value.append(value)
        elif top.key not in top.value:
            top.value[top.key] = value

    def _lacks_key(self) -> bool:
        return self.open[-1].is_object and self.open[-1].key is None

    def _end_cut_record(self, record: dict[str, Any], starts_line: bool) -> None:
        """A record that has the keys of an open one follows it, and is not a part of it."""
        for depth, outer in enumerate(self.open):
            if not outer.is_object or outer.key is None:
                continue
            alike = next(iter(outer.value), outer.key) in record
            listed = depth > 1 and not self.open[depth - 1].is_object
            direct = outer is self.open[-1]
            if alike and (
                (outer.key in record and (starts_line or listed or len(outer.value) > 1))
                or (direct and starts_line)
            ):
                self.open[-1].doubt_last_number()
                while len(self.open) > depth:
                    self._pop()
                return
