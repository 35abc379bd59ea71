"""The stages at two sizes, beside DuckDB's plain copy and row-level Great Expectations."""
