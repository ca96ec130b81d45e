"""Alembic's entry point. `hearthline.warehouse.migrations` supplies the connection."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"], version_table_schema="hearthline"
)
context.run_migrations()
