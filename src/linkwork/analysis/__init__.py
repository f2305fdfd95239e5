"""What can be learnt about a System by solving it many ways."""
