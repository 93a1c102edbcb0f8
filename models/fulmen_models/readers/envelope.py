"""What the JSON around a provider's strikes says about them: an error, or that there are more."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

_DEEPEST = 5
_BAD_NEWS = re.compile(
    r"error|fail|fault|exceed|denied|forbidden|invalid|unavailable|unauthori|expired|not found"
    r"|time.?out|too many|quota|rate.?limit|maintenance|outage|offline|down\b|degraded|partial"
    r"|incomplete|truncated",
    re.IGNORECASE,
)
_NO_ERROR = re.compile(r"|0|ok|none|null|false|success|no.?errors?", re.IGNORECASE)
# Xweather reports a calm sky as this error.
_CALM = "warn_no_data"

# Keys, in lower case and without punctuation.
_SUCCESS = {"success", "succeeded", "ok"}
_ERROR = {"error", "errors", "err", "errorcode", "errormsg", "errormessage", "exception", "fault"}
_STATUS = {"status", "statuscode", "code", "state", "result"}
_REMARK = {"message", "msg", "detail", "reason", "warning"}
_NEXT = {
    *("next", "nexturl", "nextlink", "nextpage", "nextpageurl", "odatanextlink", "nextoffset"),
    *("nexttoken", "nextpagetoken", "nextcursor", "paginationtoken", "continuationtoken"),
}
_MORE = {
    *("more", "hasmore", "hasnext", "hasnextpage", "partial"),
    *("truncated", "istruncated", "exceededtransferlimit"),
}
_TOTAL = {
    *("total", "totalcount", "totalresults", "totalrecords", "totalitems", "totalfeatures"),
    *("numbermatched", "odatacount"),
}
_PAGES = {"pages", "totalpages", "pagecount"}
LIMIT_KEYS = {
    *("limit", "pagesize", "perpage", "top"),
    *("maxresults", "maxfeatures", "maxrecords", "resultrecordcount"),
}


@dataclass
class Envelope:
    """`more` is set when another page exists, and `next_url` if the answer says where."""

    error: str | None = None
    more: bool = False
    next_url: str | None = None
    pages: int = 1
    total: int | None = None
    limit: int | None = None
    default_limit: int | None = None


def plain_key(name: object) -> str:
    return re.sub("[^a-z]", "", str(name).lower())


def envelope_of(value: Any, records: Sequence[Any]) -> Envelope:
    """The `records` are passed over, since a strike's own `error` is that of its position."""
    found = Envelope()
    for part in _objects(value, set(map(id, records)), _DEEPEST):
        if part.get("rel") == "next":
            part = {"next": part.get("href") or True}
        for name, item in part.items():
            key = plain_key(name)
            if _is_error(key, item):
                found.error = found.error or f"{name}: {item}"[:200]
            elif key in _NEXT and item:
                link = item.get("href") if isinstance(item, dict) else item
                found.more = True
                if isinstance(link, str) and link.startswith(("http", "/", "?")):
                    found.next_url = link
            elif (key in _MORE and item is True) or (key == "complete" and item is False):
                found.more = True
            elif (count := _count(item)) is not None:
                found.total = count if key in _TOTAL else found.total
                found.pages = count if key in _PAGES else found.pages
                found.limit = count if key in LIMIT_KEYS and count else found.limit
    return found


def _objects(value: Any, records: set[int], depth: int) -> Iterator[dict[str, Any]]:
    if id(value) in records or not depth:
        return
    if isinstance(value, dict):
        yield value
    inner = value.values() if isinstance(value, dict) else value
    for item in inner if isinstance(value, dict | list) else ():
        if isinstance(item, dict | list) and id(item) not in records:
            yield from _objects(item, records, depth - 1)


def _is_error(key: str, item: Any) -> bool:
    if key in _SUCCESS:
        return str(item).lower() in ("false", "0", "no")
    if key in _ERROR:
        calm = isinstance(item, dict) and item.get("code") == _CALM
        code = item.get("code", item) if isinstance(item, dict) else item
        return bool(item) and not calm and not _NO_ERROR.fullmatch(str(code))
    if key in _STATUS and (code := _count(item)) is not None:
        return code >= 400
    if key in _STATUS | _REMARK and isinstance(item, str):
        return bool(_BAD_NEWS.search(item)) and not _NO_ERROR.fullmatch(item)
    return False


def _count(item: Any) -> int | None:
    return (
        int(item)
        if re.fullmatch(r"[0-9]{1,12}", str(item) if type(item) in (int, str) else "")
        else None
    )
