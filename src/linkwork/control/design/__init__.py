"""Linear models, operating points, and the design of gains."""
