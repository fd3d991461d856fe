"""The photo pipeline (FT-TDR), on arrays."""
