"""What jumps: switches, breakpoints, dry friction, sampled updates, and the conditions of events."""
