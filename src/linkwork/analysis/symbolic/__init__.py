"""A System's equations in SymPy, as a textbook would print them. Only `api.py` loads without SymPy."""
