"""Planar trees of rigid links, turned into Systems."""
