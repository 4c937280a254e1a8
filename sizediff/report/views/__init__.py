"""One module a kind of result. Each has `document`, `to_json` and `csv_rows`, which take the result and `top`."""
