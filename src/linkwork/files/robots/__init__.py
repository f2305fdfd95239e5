"""Reading robots' files into plain values."""
