"""Motion held as plain numbers: tables, NumPy files and JSON."""
