"""The record: when the hub spoke, what it said, what covered, and the zones as they were."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from fulmen_hub.store.migrations.earlier_record import reconstruct
from fulmen_hub.store.migrations.earlier_strikes import move_strikes

revision = "0003"
down_revision = "0002"

TIME = sa.DateTime(timezone=True)


def _table(name: str, *more: Any, **required: Any) -> None:
    op.create_table(
        name,
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        *(sa.Column(column, sa.String, nullable=False) for column in ("site", "run")),
        *(sa.Column(column, kind, nullable=False) for column, kind in required.items()),
        *more,
    )


def upgrade() -> None:
    _table(
        "runs",
        sa.Column("ending", sa.String),
        sa.Column("note", sa.Text),
        start=TIME,
        through=TIME,
        pace=sa.Float,
    )
    op.create_index("runs_once", "runs", ["site", "run"], unique=True)
    flags = {"covered": sa.Boolean, "sheltering": sa.Boolean}
    _table(
        "levels",
        sa.Column("silence", sa.String),
        time=TIME,
        zone=sa.String,
        level=sa.String,
        **flags,
    )
    _table("states", time=TIME, zone=sa.String, payload=sa.Text)
    _table("coverage", sa.Column("problem", sa.Text), time=TIME, source=sa.String)
    _table("setups", time=TIME, payload=sa.Text)
    for name in ("levels", "states", "coverage", "setups"):
        op.create_index(f"{name}_by_time", name, ["site", "time"])
    for name, key in (("levels", "zone"), ("states", "zone"), ("coverage", "source")):
        op.create_index(f"{name}_by_{key}", name, ["site", key, "time"])
    op.create_table(
        "thinned",
        sa.Column("site", sa.String, primary_key=True),
        sa.Column("kind", sa.String, primary_key=True),
        sa.Column("start", TIME, primary_key=True),
        sa.Column("until", TIME, nullable=False),
    )
    op.create_table(
        "subscriptions",
        *(sa.Column(name, sa.String, primary_key=True) for name in ("site", "name")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("endpoint", "zones")),
        *(
            sa.Column(name, sa.String, nullable=False)
            for name in ("p256dh", "auth", "visitor", "began")
        ),
        sa.Column("told", sa.Text),
    )
    op.add_column("deliveries", sa.Column("reached", sa.Text))
    op.add_column("deliveries", sa.Column("address", sa.Text))
    op.create_table(
        "strikes",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("site", "feed")),
        sa.Column("known_at", TIME, nullable=False),
        sa.Column("minute", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("tile", "count")),
        sa.Column("packed", sa.LargeBinary, nullable=False),
    )
    op.create_index("strikes_by_time", "strikes", ["site", "known_at"])
    op.create_index("strikes_by_minute", "strikes", ["site", "minute", "count"])
    op.create_index("strikes_by_tile", "strikes", ["site", "tile", "minute"])
    reconstruct(op.get_bind())
    move_strikes(op.get_bind())
