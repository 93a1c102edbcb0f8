"""Who was told what, and when."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    names = ("site", "notice", "target", "subject", "channel", "key", "status")
    op.create_table(
        "deliveries",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in names),
        sa.Column("zone", sa.String),
        sa.Column("queued_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("problem", sa.Text),
        sa.Column("payload", sa.Text, nullable=False),
    )
    op.create_index("deliveries_once", "deliveries", ["site", "notice"], unique=True)
    op.create_index("deliveries_by_time", "deliveries", ["site", "queued_at"])
    op.create_index("deliveries_by_line", "deliveries", ["site", "target", "subject", "id"])
