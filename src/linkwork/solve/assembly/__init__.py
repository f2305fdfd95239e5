"""Starts: how they are given, how they are assembled to meet constraints, and the freedoms that those leave."""
