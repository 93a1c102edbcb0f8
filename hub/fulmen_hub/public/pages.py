"""The public pages and their files. None holds a level, so no kept copy can show an old one."""

import functools
import hashlib
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import segno
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from fulmen_hub.public.board import MOST_WHOLE, Scope
from fulmen_hub.public.snapshots import Snapshot
from fulmen_hub.settings.public import PATH

_TYPES = {".css": "text/css", ".js": "text/javascript", ".png": "image/png"}
FILES = {
    path.name: path
    for path in (Path(__file__).parent / "static").iterdir()
    if path.suffix in _TYPES
}
_MOST_LINKS = 200
_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'"
_TEMPLATES = Environment(
    loader=PackageLoader("fulmen_hub.public"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)


def page(request: Request, latest: Snapshot) -> Response:
    return _render("page", request, latest)


def widget(request: Request, latest: Snapshot) -> Response:
    return _render("widget", request, latest, framed_by="*")


def sign(request: Request, latest: Snapshot) -> Response:
    scope, boards, address = scope_of(request), latest.boards, latest.settings.address
    if not (within := boards.within(scope)):
        raise HTTPException(404)
    if scope.zone is not None:
        about, query = within[0].title, _query(zone=within[0].key)
    else:
        about, query = scope.group or "", _query(group=scope.group) if scope.group else ""
    groups = {_query(group=name): name for name in sorted(boards.groups)[:_MOST_LINKS]}
    near = Scope(group=within[0].group) if query and len(boards.zones) > MOST_WHOLE else Scope()
    links = groups | {_query(zone=key): name for key, name in _titles(latest, near).items()}
    facts: dict[str, Any] = {"about": about, "links": links, "count": len(within), "query": query}
    code = address and _qr_code(address + query)
    return _render("sign", request, latest, code=code, address=address, **facts)


def scope_of(request: Request) -> Scope:
    return Scope(request.query_params.get("zone"), request.query_params.get("group"))


def _query(**scope: str) -> str:
    return f"?{urlencode(scope)}"


def _titles(latest: Snapshot, scope: Scope) -> dict[str, str]:
    """By key, if they are few. Their order tells nothing of levels, since a page may be kept."""
    zones = latest.boards.within(scope)
    listed = sorted((zone.title, zone.key) for zone in zones) if len(zones) <= MOST_WHOLE else []
    return {key: title for title, key in listed}


def manifest(_: Request, latest: Snapshot) -> Response:
    """An iPhone takes push only from a page that has one. It starts at the page that was added."""
    described = {
        "name": f"Lightning: {latest.boards.title}",
        "short_name": "Lightning",
        "display": "standalone",
        "scope": f"..{PATH}",
        "icons": [{"src": "icon.png", "sizes": "192x192", "type": "image/png"}],
    }
    return JSONResponse(described, media_type="application/manifest+json")


def file(name: str, request: Request, _: Snapshot) -> Response:
    content, tag = _read(name)
    headers = {"ETag": tag, "Cache-Control": "no-cache"}
    if tag in request.headers.get("If-None-Match", ""):
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_TYPES[FILES[name].suffix])


@functools.cache
def _read(name: str) -> tuple[bytes, str]:
    content = FILES[name].read_bytes()
    return content, f'"{hashlib.sha256(content).hexdigest()[:16]}"'


@functools.lru_cache(1024)
def _qr_code(address: str) -> str:
    # Level Q still reads with a quarter of the code lost, as on a sign that has been rained on.
    code = segno.make_qr(address, error="q")
    return code.svg_data_uri(light="#fff", omitsize=True)


def _render(
    name: str, request: Request, latest: Snapshot, framed_by: str = "'none'", **facts: Any
) -> Response:
    # Links are relative, so that a proxy may put the pages in a folder of a larger site.
    root = f"{PATH[1:]}/" if request.scope["path"] == PATH else "./"
    template = _TEMPLATES.get_template(f"{name}.html")
    boards, titles = latest.boards, _titles(latest, scope_of(request))
    site = {"title": boards.title, "pushes": latest.settings.pushes, "zones": titles}
    html = template.render(facts | site, root=root, many=len(boards.zones) > MOST_WHOLE)
    policy = f"{_POLICY}; frame-ancestors {framed_by}"
    return HTMLResponse(html, headers={"Content-Security-Policy": policy})
