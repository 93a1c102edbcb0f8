"""The API's CSV files."""

import codecs
import csv
import io
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse
from sqlalchemy import Connection

from fulmen_core.clock import iso, to_datetime
from fulmen_core.csv_text import as_text
from fulmen_hub.console import exports
from fulmen_hub.console.access import VIEWER, Console, ThisConsole
from fulmen_hub.console.accounts import Account
from fulmen_hub.console.exports import Export, Row
from fulmen_hub.console.periods import SomeZones, UpToAMonth, UpToAYear, UpToTenYears
from fulmen_hub.console.site_time import SiteTime
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.history import Period
from fulmen_hub.store.record.totals import Unit

router = APIRouter(
    prefix="/api/v1/history",
    dependencies=[VIEWER],
    tags=["history"],
    default_response_class=StreamingResponse,
)

_SPREADSHEET = (
    "Adds a byte order mark for Excel, the site's own time, and rows that say what is missing."
    " By default a person's login gets these, and an API token does not."
)


async def _for_spreadsheet(
    caller: Annotated[Account, VIEWER],
    spreadsheet: Annotated[bool | None, Query(description=_SPREADSHEET)] = None,
) -> bool:
    return not caller.is_token if spreadsheet is None else spreadsheet


Spreadsheet = Annotated[bool, Depends(_for_spreadsheet)]


@router.get("/log.csv")
async def log_csv(
    console: ThisConsole, period: UpToAYear, sheet: Spreadsheet, zones: SomeZones = None
) -> StreamingResponse:
    """The log."""
    return await _download(console, partial(exports.log_export, wanted=zones), period, sheet)


@router.get("/strikes.csv")
async def strikes_csv(
    console: ThisConsole, period: UpToAMonth, sheet: Spreadsheet, zones: SomeZones = None
) -> StreamingResponse:
    """Every strike, or those around some zones."""
    return await _download(console, partial(exports.strike_export, wanted=zones), period, sheet)


@router.get("/field.csv")
async def field_csv(
    console: ThisConsole, period: UpToAMonth, sheet: Spreadsheet
) -> StreamingResponse:
    """Each mill's lowest and highest field by the minute."""
    return await _download(console, exports.field_export, period, sheet)


@router.get("/totals.csv")
async def totals_csv(
    console: ThisConsole,
    period: UpToTenYears,
    sheet: Spreadsheet,
    by: Unit = "day",
    zones: SomeZones = None,
) -> StreamingResponse:
    """Each zone's stops and hours in each of the site's days, months or years."""
    return await _download(
        console, partial(exports.totals_export, by=by, wanted=zones), period, sheet
    )


async def _download(
    console: Console,
    plan: Callable[[Connection, HubConfig, Period], Export],
    period: Period,
    sheet: bool,
) -> StreamingResponse:
    """A slice that fails breaks the connection, so that no part of a file passes for the whole."""
    config = console.config
    export = await console.history.read(lambda db: plan(db, config, period))
    local = SiteTime(config.time_zone)

    def written(rows: Callable[[Connection], Iterable[Row]], db: Connection) -> bytes:
        if not sheet:
            return _csv((iso(time_s), *cells) for time_s, cells in rows(db))
        return _csv((iso(s), *cells, local.text(s), local.offset(s), "") for s, cells in rows(db))

    async def body() -> AsyncIterator[bytes]:
        yield _spreadsheet_head(export, local) if sheet else _csv([("time", *export.columns)])
        for rows in export.slices:
            yield await console.history.read_in_background(partial(written, rows))

    ends = (f"{to_datetime(time_s):%Y%m%dT%H%MZ}" for time_s in (period.start_s, period.end_s))
    name = "-".join([config.site, export.name, *ends, *["thinned"] * bool(export.thinned)])
    headers = {
        "Content-Disposition": f'attachment; filename="{name}.csv"',
        "Fulmen-Thinned": "true" if export.thinned else "false",
    }
    return StreamingResponse(body(), media_type="text/csv", headers=headers)


def _spreadsheet_head(export: Export, local: SiteTime) -> bytes:
    """Excel takes a file for UTF-8 only if it begins with a byte order mark."""

    def at(time_s: float) -> str:
        return f"{local.text(time_s)} {local.offset(time_s)}"

    columns = "time", *export.columns, "local_time", "utc_offset", "note"
    notes = (
        (*[""] * (len(columns) - 1), f"{text}, from {at(part.start_s)} to {at(part.end_s)}")
        for part, text in (*export.thinned, *export.gaps)
    )
    return codecs.BOM_UTF8 + _csv([columns, *notes])


def _csv(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    safe = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text).writerows(safe)
    return text.getvalue().encode()
