"""The Postgres warehouse: its tables, connections and migrations, and the queries on them."""
