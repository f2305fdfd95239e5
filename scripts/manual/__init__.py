"""The manual as a static site. See docs/manual.md."""
