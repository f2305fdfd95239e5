"""The lab: a page in the browser, and the server that does all its physics."""
