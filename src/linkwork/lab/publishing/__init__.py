"""One file that runs a scenario in a browser, with no Python, server or network."""
