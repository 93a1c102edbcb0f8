"""The whole values in JSON that is damaged or cut short, in their nesting.

Libraries read a document that is cut at its end. None goes on after damage in the middle.
"""

import json
import re
from dataclasses import dataclass, replace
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
# After the end of a document, this shows that a stray bracket ended it.
_GOES_ON = re.compile(r"\s*+[,}\]]")
_DECODER = json.JSONDecoder()
# Coordinates that were cut take in the records after them, and that may be valid JSON.
_NUMBER_THEN_OBJECT = re.compile(r"[\[,]\s*+-?[\d.]++\s*+,\s*+\{")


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
    def holds_numbers(self) -> bool:
        """Whether this is a list of numbers, such as coordinates, which cannot hold a key."""
        return len(self.value) > 1 and all(isinstance(x, int | float) for x in self.value[:2])

    def doubt_last_number(self) -> None:
        """A number just before damage may have been cut, or split at a decimal comma."""
        if self.number is not None:
            del self.value[self.number]
            self.number = None


def whole_values(text: str) -> list[Any]:
    """The objects and arrays at the top level. An object lacks the members that were damaged."""
    nest, at = _Nest(), 0
    while (token := _TOKEN.match(text, at)) and token.end() > at:
        kind, at = token.lastgroup or "junk", token.end()
        word, start = token[kind], token.start(kind)
        if kind == "open" and len(nest.open) < _DEEPEST:
            if word == "{" and "," in token[0]:
                nest.resume_list()
            whole = _whole(text[start : start + _PIECE]) if word == "{" else None
            if whole and not (len(nest.open) == 1 and _GOES_ON.match(text, start + whole[1])):
                nest.add_whole(whole[0], starts_line=text[start - 1 : start] in "\r\n")
                at = start + whole[1]
            else:
                nest.begin({} if word == "{" else [])
        elif kind == "close":
            nest.close(word)
        elif kind == "key" and (key := _whole(word)):
            nest.add_key(key[0])
        elif kind == "plain" and (plain := _whole(word)) and plain[1] == len(word):
            nest.add_plain(plain[0])
        elif word:
            nest.skip(word)
    return [value for value in nest.open[0].value if isinstance(value, dict | list)]


def _whole(piece: str) -> tuple[Any, int] | None:
    """The value that the piece starts with, and its length."""
    try:
        value, length = _DECODER.raw_decode(piece)
    except (ValueError, RecursionError):
        return None
    swallowed = piece[0] == "{" and _NUMBER_THEN_OBJECT.search(piece, 0, length)
    return None if swallowed else (value, length)


class _Nest:
    """Puts each token where it fits. The first of `open` stands for the document."""

    def __init__(self) -> None:
        self.open = [_Open([])]
        self._last_list: list[_Open] = []

    def resume_list(self) -> None:
        """A record after a comma, with no list open, shows that a stray bracket closed its list."""
        outside = len(self.open) == 1 or self._lacks_key()
        if self._last_list and outside and all(outer.is_object for outer in self.open[1:]):
            self.open, self._last_list = self._last_list, []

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
        if not top.is_object and top.holds_numbers and len(self.open) > 1:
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
        elif not top.value or not isinstance(top.value[-1], dict):
            # What follows must not move up: a latitude would become a longitude.
            top.value += [None, None]
            top.number = None

    def close(self, bracket: str) -> None:
        top = self.open[-1]
        if len(self.open) == 1:
            return
        if top.is_object == (bracket == "}"):
            if not top.is_object:
                self._last_list = [replace(outer) for outer in self.open]
            self._pop()
            return
        top.doubt_last_number()
        if top.is_object:
            self.skip(bracket)
        elif top.holds_numbers and self.open[-2].is_object:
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
