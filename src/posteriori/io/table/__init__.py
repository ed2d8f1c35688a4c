"""Tables: text, Parquet, workbooks and data frames."""
