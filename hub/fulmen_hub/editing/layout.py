"""Writing changed settings into the text of `hub.toml`, so that all the rest of it stays as it is.

tomlkit edits one table's lines at a time. Given the whole file, it would regroup lists of tables
that the user has interleaved, and take the comment above a table for part of the table before.
"""

import contextlib
import json
import re
import tomllib
from collections import Counter
from dataclasses import dataclass
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from fulmen_hub.editing.tables import GROUPS, LISTS, Table, listed, paired

# Keys, with the index of a table after the key of its list.
_Address = tuple[str | int, ...]
_HEADER = re.compile(r"\s*\[.*\]\s*(#.*)?\n")
_BYTE_ORDER_MARK = "\ufeff"
_WIDTH = 100


@dataclass(eq=False)
class _Section:
    """`head` is the header and the comment on top of it. `tail` is what follows the last key."""

    address: _Address
    head: str
    body: str
    tail: str = ""

    @property
    def text(self) -> str:
        return self.head + self.body + self.tail


def rewritten(text: str, old: Table, new: Table, earlier: tuple[str, Table] | None = None) -> str:
    """`text`, which says `old`, changed to say `new`.

    A table that comes back from an `earlier` text brings its comments with it.
    """
    if old == new:
        return text
    document = _Document(text, earlier)
    document.change((), old, new)
    lines = "".join(section.text for section in document.sections)
    if not text.endswith(("\n\n", "\n\r\n")):
        lines = lines.rstrip("\n") + "\n"
    mark = _BYTE_ORDER_MARK if text.startswith(_BYTE_ORDER_MARK) else ""
    return mark + (lines.replace("\n", "\r\n") if "\r\n" in text else lines)


class _Document:
    def __init__(self, text: str, earlier: tuple[str, Table] | None) -> None:
        self.sections = _sections(text)
        self._index: dict[_Address, _Section | None] | None = None
        self._earlier_sections = _sections(earlier[0]) if earlier else []
        self._earlier = earlier[1] if earlier else {}

    def change(self, address: _Address, old: Any, new: Any) -> None:
        if old == new:
            return
        if address in LISTS and not self._is_inline(address):
            self._change_list(address, old or [], new or [])
        elif address in LISTS and old and new:
            self._change_inline_list(address, old, new)
        elif self._gains_tables(address, old, new):
            self._add_tables(address, new[len(old) if isinstance(old, list) else 1 :])
        elif self._has_lines_for_keys(address, old, new):
            old, new = old or {}, new or {}
            for key in old | new:
                self.change((*address, key), old.get(key), new.get(key))
        else:
            self._remove(address)
            self._put(address, new)

    def _gains_tables(self, address: _Address, old: Any, new: Any) -> bool:
        """As when `[broker]` becomes the first of several `[[broker]]`."""
        before = [old] if isinstance(old, dict) else old
        if not (isinstance(before, list) and isinstance(new, list) and len(address) == 1):
            return False
        return new[: len(before)] == before and bool(self._headed(address))

    def _headed(self, address: _Address) -> list[_Section]:
        return [one for one in self.sections if one.address[: len(address)] == address]

    def _add_tables(self, address: _Address, items: list[Table]) -> None:
        last = self._headed(address)[-1]
        if last.address == address:
            last.head = re.sub(r"(?m)^(\s*)(\[[^]]*\])", r"\1[\2]", last.head)
        added = [_table_of_list(address, item, index) for index, item in enumerate(items)]
        self._insert(self.sections.index(last) + 1, added)

    def _has_lines_for_keys(self, address: _Address, old: Any, new: Any) -> bool:
        both_tables = isinstance(old, dict) and isinstance(new, dict)
        return (both_tables or address in GROUPS) and not self._is_inline(address)

    def _owner(self, address: _Address) -> _Section:
        """The section whose lines hold what is at an address, or would."""
        around = (self._by_address().get(address[:end]) for end in range(len(address), -1, -1))
        return next(filter(None, around))

    def _by_address(self) -> dict[_Address, _Section | None]:
        """None is for an address that has sections only below it."""
        if self._index is None:
            above = (one.address[:end] for one in self.sections for end in range(len(one.address)))
            self._index = dict.fromkeys(above) | {one.address: one for one in self.sections}
        return self._index

    def _is_inline(self, address: _Address) -> bool:
        section = self._owner(address)
        if section.address == address:
            return False
        value = _walk(tomlkit.parse(section.body), address[len(section.address) :])
        return isinstance(value, InlineTable | list)

    def _remove(self, address: _Address) -> None:
        if address not in self._by_address():
            return
        kept: list[_Section] = []
        for section in self.sections:
            if section.address[: len(address)] != address:
                kept.append(section)
            elif section.tail.strip():
                kept[-1].tail = kept[-1].tail.rstrip("\n") + "\n" * ("#" in kept[-1].tail)
                kept[-1].tail += section.tail
        self.sections, self._index = kept, None

    def _put(self, address: _Address, value: Any) -> None:
        """Sets or removes a value, in the lines of the section that it belongs to."""
        section = self._owner(address)
        keys, lines = address[len(section.address) :], tomlkit.parse(section.body)
        if _walk(lines, keys) is not None:
            if value is None:
                del _walk(lines, keys[:-1])[keys[-1]]
            else:
                _walk(lines, keys[:-1])[keys[-1]] = tomlkit.value(_written(value))
            section.body = lines.as_string()
        elif value is None:
            return
        elif not section.address and address[:1] in GROUPS and address[0] not in lines:
            group = _Section(address[:1], f"[{address[0]}]\n", _line(address[1:], value))
            inside = (n for n, one in enumerate(self.sections) if one.address[:1] == address[:1])
            self._insert(next(inside, len(self.sections)), [group])
        else:
            section.body += _line(keys, value)
        if section.address in GROUPS and "#" not in section.text and not section.body.strip():
            self.sections.remove(section)
            self._index = None

    def _change_list(self, path: Any, old: list[Table], new: list[Table]) -> None:
        pairs = _in_order(paired(old, new))
        for index, origin in pairs.items():
            self.change((*path, origin), old[origin], new[index])
        own = [n for n, one in enumerate(self.sections) if one.address[: len(path)] == path]
        ends = {self.sections[n].address[len(path)]: n + 1 for n in own}
        place, inserted = own[0] if own else len(self.sections), 0
        for index, item in enumerate(new):
            if index in pairs:
                place = ends[pairs[index]] + inserted
            else:
                sections = self._new_sections(path, item, len(old) + index)
                self._insert(place, sections)
                place, inserted = place + len(sections), inserted + len(sections)
        for origin in set(range(len(old))) - set(pairs.values()):
            self._remove((*path, origin))

    def _change_inline_list(self, path: Any, old: list[Table], new: list[Table]) -> None:
        section, pairs = self._owner(path), _in_order(paired(old, new))
        lines = tomlkit.parse(section.body)
        array = _walk(lines, path[len(section.address) :])
        for origin in sorted(set(range(len(old))) - set(pairs.values()), reverse=True):
            del array[origin]
        for index, item in enumerate(new):
            if index not in pairs:
                array.insert(index, tomlkit.value(_inline(item)))
            elif item != old[pairs[index]]:
                array[index] = tomlkit.value(_inline(item))
        section.body = lines.as_string()

    def _new_sections(self, path: Any, item: Table, index: int) -> list[_Section]:
        with contextlib.suppress(ValueError):
            was = (*path, listed(self._earlier, path).index(item))
            found = [one for one in self._earlier_sections if one.address[: len(was)] == was]
            if found:
                return [
                    _Section((*path, index, *one.address[len(was) :]), one.head, one.body)
                    for one in found
                ]
        return [_table_of_list(path, item, index)]

    def _insert(self, place: int, sections: list[_Section]) -> None:
        """Leaves an empty line before and after each."""
        self.sections[place:place], self._index = sections, None
        for section in self.sections[place - 1 : place + len(sections)]:
            if not section.text.endswith("\n\n"):
                section.tail += "\n"


def _table_of_list(path: Any, item: Table, index: int) -> _Section:
    body = "".join(_line((key,), value) for key, value in item.items())
    return _Section((*path, index), f"[[{'.'.join(path)}]]\n", body)


def _sections(text: str) -> list[_Section]:
    text = re.sub(r"\r\n?", "\n", text.removeprefix(_BYTE_ORDER_MARK))
    sections, counts = [_Section((), "", "")], Counter[_Address]()
    lines: list[str] = []
    for line in re.findall(r".*\n", text if text.endswith("\n") else f"{text}\n"):
        # The last row of an array, or a line of a long string, can look like a header.
        if _HEADER.fullmatch(line) and _is_whole("".join(lines)):
            head = _finish(sections[-1], lines)
            sections.append(_Section(_address(line, counts), head + line, ""))
            lines = []
        else:
            lines.append(line)
    comment = _finish(sections[-1], lines)
    sections[-1].tail += comment
    return sections


def _finish(section: _Section, lines: list[str]) -> str:
    """Fills a section with its lines, and returns the comment that belongs to the next."""
    keys_end = len(lines)
    while keys_end and lines[keys_end - 1].strip()[:1] in ("", "#"):
        keys_end -= 1
    # A comment right under a key, with no empty line, is still about that key's table.
    empty = [n for n in range(keys_end, len(lines)) if not lines[n].strip()]
    tail_end = empty[-1] + 1 if empty else len(lines)
    body_end = empty[0] if empty else len(lines)
    section.body, section.tail = "".join(lines[:body_end]), "".join(lines[body_end:tail_end])
    return "".join(lines[tail_end:])


def _is_whole(lines: str) -> bool:
    try:
        tomllib.loads(lines)
    except tomllib.TOMLDecodeError:
        return False
    return True


def _address(header: str, counts: Counter[_Address]) -> _Address:
    """`counts` has how many tables each list has had so far."""
    address: _Address = ()
    level: Any = tomllib.loads(header)
    while level and isinstance(level, dict):
        ((key, level),) = level.items()
        address += (key,)
        counts[address] += isinstance(level, list)
        if counts[address]:
            address += (counts[address] - 1,)
    return address


def _walk(value: Any, keys: _Address) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _in_order(pairs: dict[int, int]) -> dict[int, int]:
    """Leaves out the tables that have moved, which are then removed and written anew."""
    kept, last = {}, -1
    for index, origin in sorted(pairs.items()):
        if origin > last:
            kept[index] = last = origin
    return kept


def _line(keys: _Address, value: Any) -> str:
    return f"{'.'.join(map(_key, keys))} = {_written(value)}\n"


def _key(key: str | int) -> str:
    return str(key) if re.fullmatch(r"[\w-]+", str(key), re.ASCII) else _inline(key)


def _written(value: Any) -> str:
    text = _inline(value)
    if isinstance(value, list) and len(text) > _WIDTH:
        return "".join(["[\n", *(f"    {_inline(one)},\n" for one in value), "]"])
    return text


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_key(key)} = {_inline(one)}' for key, one in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    # TOML writes strings and numbers as JSON does, but for this one character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
