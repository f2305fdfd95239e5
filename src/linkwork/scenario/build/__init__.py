"""From a scenario's sections to its System and its loops."""
