"""The integration methods, as data and graph transforms."""
