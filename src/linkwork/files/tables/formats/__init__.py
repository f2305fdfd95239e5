"""One reader for each format that is more than a plain table of text."""
