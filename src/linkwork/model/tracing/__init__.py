"""From a user's Python function to a graph, by running it on values that record what is done to them."""
