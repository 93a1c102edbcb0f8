"""The database: schema, migrations, writing, queries and upkeep."""
