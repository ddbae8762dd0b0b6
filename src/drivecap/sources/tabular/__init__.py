"""CSV, Parquet and Feather tables: their cells, headers, units and times."""
