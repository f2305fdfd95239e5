"""Drawing a System's scene, still or moving."""
