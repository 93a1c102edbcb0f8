"""Moving strikes out of `inputs`, where they were JSON before revision 0003."""

import json
import logging
from collections import defaultdict

import sqlalchemy as sa

from fulmen_core.strikes import StrikeReport
from fulmen_hub.messages.strikes import CheckedReport
from fulmen_hub.store.schema import Time
from fulmen_hub.store.strikes import write_strikes
from fulmen_models.readers.records import Strikes

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 200
_INPUTS = sa.table(
    "inputs", *map(sa.column, ("id", "site", "kind", "payload")), sa.column("known_at", Time)
)


def move_strikes(connection: sa.Connection) -> None:
    """A report stays in `inputs` for its coverage or its problem."""
    query = sa.select(_INPUTS).where(_INPUTS.c.kind == "strikes").order_by(_INPUTS.c.id)
    this, last = _INPUTS.c.id == sa.bindparam("row"), 0
    while rows := connection.execute(query.where(_INPUTS.c.id > last).limit(_ROWS_AT_ONCE)).all():
        known, kept, gone, last = defaultdict(list), [], [], rows[-1].id
        for row in rows:
            try:
                report = _report(row.payload)
            except (ValueError, KeyError):
                log.warning("row %d of inputs is damaged, and is left as it is", row.id)
                continue
            known[row.site].append((row.known_at, report))
            if report.span or report.problem:
                kept.append({"row": row.id, "text": report.model_dump_json()})
            else:
                gone.append({"row": row.id})
        for site, reports in known.items():
            write_strikes(connection, site, reports)
        for statement, values in (
            (_INPUTS.update().where(this).values(payload=sa.bindparam("text")), kept),
            (_INPUTS.delete().where(this), gone),
        ):
            if values:
                connection.execute(statement, values)


def _report(payload: str) -> CheckedReport:
    stored = json.loads(payload)
    report = StrikeReport.model_validate(stored.pop("report"))
    known = {key: value for key, value in stored.items() if key in CheckedReport.model_fields}
    return CheckedReport(**known, strikes=Strikes.of(report.strikes), span=report.span)
