"""The Lightning Imager on Meteosat: EUMETSAT's Data Store, one zip for every ten minutes."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote, urlencode

import numpy as np

from fulmen_core.area import Area
from fulmen_core.clock import iso, parse_time
from fulmen_core.errors import InputError
from fulmen_core.geometry import EARTH_RADIUS_KM, Place, Plane
from fulmen_hub.providers.contract import Connection, Lightning
from fulmen_hub.providers.files import File, FileProvider
from fulmen_hub.providers.http import basic_login
from fulmen_hub.providers.satellite import SatelliteFiles, downloaded_flashes
from fulmen_models.readers.imager_geometry import NADIR, NADIR_PIXEL_KM, margin_km

FLASHES = "EO:EUM:DAT:0691"
# Its four cameras are set to take in Europe, and leave parts of the Earth's rim unseen elsewhere.
VIEW_DEG, _VIEW_ELSEWHERE_DEG, _EUROPE_WITHIN_DEG = 60.0, 50.0, 25.0
_FILE_S, _DAY_S = 600, 86_400
_PAGE, _MOST_PAGES = 100, 50
_USUAL_KB = 1000
# Periods are given to the second, so two that follow each other may seem this far apart.
_ROUNDING_S = 1.0
_PERIODS_AGREE_S = 30.0
_RENEW_EARLY_S = 60.0


def _view() -> Area:
    bearing = np.arange(-180, 180, 5)
    arc = np.radians(np.where(abs(bearing) <= _EUROPE_WITHIN_DEG, VIEW_DEG, _VIEW_ELSEWHERE_DEG))
    east_km, north_km = (
        arc * EARTH_RADIUS_KM * part(np.radians(bearing)) for part in (np.sin, np.cos)
    )
    return Area(polygon=np.transpose(Plane(NADIR).to_degrees(east_km, north_km)).tolist())


@dataclass
class _Token:
    text: str = ""
    until_s: float = -math.inf


class LightningImager(FileProvider[Lightning]):
    name, title = "eumetsat-li", "EUMETSAT's Lightning Imager"
    gives, kind, whole_view, late = "lightning", "strikes", True, True
    url = "https://api.eumetsat.int"
    region, area = "Europe south of about 58° N, and Africa", _view()
    # A file appears about a minute after its ten minutes end.
    delay_s, every_s, pause_s = 660.0, 60.0, 20.0
    latest_arrival_s = 1800.0
    position_error_km = NADIR_PIXEL_KM
    terms, credit = "Free with an account, for any use", "EUMETSAT"
    key = "KEY:SECRET, the consumer key and secret of a free account at api.eumetsat.int/api-key"
    past_from_s = parse_time("2024-07-04")

    def error_km_at(self, place: Place) -> float:
        return float(margin_km(place.lat, place.lon))

    def files(self, connection: Connection, start_s: float, end_s: float) -> Iterator[File]:
        # Whole periods, so that all sites ask alike. One search gives 10,000 products at most.
        first_s, last_s = int(start_s // _FILE_S) * _FILE_S, int(end_s // _FILE_S + 1) * _FILE_S
        given: set[File] = set()
        for from_s in range(first_s, last_s, _DAY_S):
            found = set(self._search(connection, from_s, min(from_s + _DAY_S, last_s)))
            yield from sorted(found - given, key=lambda file: (file.start_s, file.name))
            given = found

    def _search(self, connection: Connection, start_s: int, end_s: int) -> list[File]:
        query = {"format": "json", "pi": FLASHES, "dtstart": iso(start_s), "dtend": iso(end_s)}
        found: list[File] = []
        for _ in range(_MOST_PAGES):
            page = urlencode(query | {"sort": "start,time,1", "si": len(found), "c": _PAGE})
            url = f"{connection.url}/data/search-products/1.0.0/os?{page}"
            body = connection.http.get(url, fresh_s=self.pause_s).body
            try:
                listing = json.loads(body)
                total = int(listing["totalResults"])
                files = [_file(connection.url, feature) for feature in listing["features"]]
            except (ValueError, LookupError, TypeError, AttributeError):
                raise InputError(f"{self.title} did not answer with a list of products") from None
            found += files
            if len(found) >= total:
                return found
            if not files:
                break
        raise InputError(f"{self.title}: its list of products does not end")

    def download(self, connection: Connection, file: File) -> bytes:
        token = connection.kept(_Token)
        for accept in ((200, 401), (200,)):
            if connection.http.clock() >= token.until_s:
                self._renew(connection, token)
            signed = {"Authorization": f"Bearer {token.text}"}
            reply = connection.http.get(file.url, signed, accept=accept, fresh_s=math.inf)
            if reply.status == 200:
                break
            # A token ends early when another program revokes it.
            token.until_s = -math.inf
        return reply.body

    def _renew(self, connection: Connection, token: _Token) -> None:
        login = basic_login(*connection.secret_pair())
        form = {"grant_type": "client_credentials"}
        reply = connection.http.post(f"{connection.url}/token", login, form)
        try:
            granted = json.loads(reply.body)
            token.text = quote(granted["access_token"], safe="+/=")
            token.until_s = reply.asked_s + float(granted["expires_in"]) - _RENEW_EARLY_S
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{self.title} did not answer with a token") from None

    def read(self, connection: Connection, file: File, body: bytes) -> Lightning:
        flashes = downloaded_flashes(file.name, body)
        apart_s = max(abs(flashes.start_s - file.start_s), abs(flashes.end_s - file.end_s))
        if "-PART-" in file.name:
            flashes = replace(flashes, doubt="it is only a part of its period's flashes")
        elif apart_s > _PERIODS_AGREE_S:
            flashes = replace(flashes, doubt="it is not of the period that the list gives")
        flashes = replace(flashes, start_s=file.start_s - _ROUNDING_S, end_s=file.end_s)
        name = f"the file of {iso(file.start_s)}"
        return connection.kept(SatelliteFiles, connection.area).lightning(name, flashes, VIEW_DEG)


def _file(url: str, feature: Any) -> File:
    about = feature["properties"]
    name = about["identifier"]
    start_s, end_s = map(parse_time, about["date"].split("/"))
    size_kb = int(about.get("productInformation", {}).get("size", _USUAL_KB))
    path = f"collections/{quote(FLASHES, safe='')}/products/{quote(name, safe='')}"
    return File(name, f"{url}/data/download/1.0.0/{path}", start_s, end_s, 1024 * size_kb)
