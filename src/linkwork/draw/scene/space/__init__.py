"""Scenes in space. Their shapes become a few forms of solid, which are seen from a viewpoint over a floor."""
