"""A robot's description as a mechanism, in a plane or in space."""
