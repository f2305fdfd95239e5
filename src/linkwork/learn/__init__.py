"""Finding values: tuning for a cost, and fitting to data."""
