"""Readings, detections, inputs and alerts."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

TIME = sa.DateTime(timezone=True)


def _table(name: str, *more: Any, **required: Any) -> None:
    op.create_table(
        name,
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("site", sa.String, nullable=False),
        *(sa.Column(column, kind, nullable=False) for column, kind in required.items()),
        *more,
    )


def upgrade() -> None:
    measured = {
        "station": sa.String,
        "boot": sa.String,
        "sequence": sa.BigInteger,
        "observed_at": TIME,
        "known_at": TIME,
        "payload": sa.Text,
    }
    fields = sa.Column("mean_v_per_m", sa.Float), sa.Column("peak_v_per_m", sa.Float)
    _table("readings", *fields, quality=sa.String, **measured)
    _table("detections", kind=sa.String, value=sa.Float, **measured)
    for name in ("readings", "detections"):
        op.create_index(f"{name}_once", name, ["site", "station", "boot", "sequence"], unique=True)
        op.create_index(f"{name}_by_time", name, ["site", "observed_at"])
    op.create_index("readings_by_station", "readings", ["site", "station", "observed_at"])
    _table("inputs", known_at=TIME, kind=sa.String, payload=sa.Text)
    op.create_index("inputs_by_time", "inputs", ["site", "kind", "known_at"])
    _table("alerts", zone=sa.String, seq=sa.BigInteger, time=TIME, level=sa.String, payload=sa.Text)
    op.create_index("alerts_once", "alerts", ["site", "seq"], unique=True)
    op.create_index("alerts_by_time", "alerts", ["site", "zone", "time"])
    _table("set_aside", known_at=TIME, topic=sa.Text, cause=sa.Text, payload=sa.LargeBinary)
    op.create_table(
        "minutes",
        sa.Column("site", sa.String, primary_key=True),
        sa.Column("station", sa.String, primary_key=True),
        sa.Column("start", TIME, primary_key=True),
        sa.Column("blocks", sa.Integer, nullable=False),
        sa.Column("mean_v_per_m", sa.Float, nullable=False),
        sa.Column("peak_v_per_m", sa.Float, nullable=False),
    )
    op.create_index("minutes_by_time", "minutes", ["site", "start"])
    op.create_table(
        "notes",
        sa.Column("site", sa.String, primary_key=True),
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("payload", sa.Text, nullable=False),
    )
