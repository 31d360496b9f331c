"""The three output tables: their columns, their rows, and safe reading and writing."""
