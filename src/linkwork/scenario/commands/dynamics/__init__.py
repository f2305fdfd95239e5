"""The commands of nonlinear dynamics."""
