"""Users' tables, read through DuckDB: files to text columns, and text to typed values."""
