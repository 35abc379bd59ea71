"""Delta, Iceberg and PostgreSQL tables, each read through its own library, a day at a time."""
