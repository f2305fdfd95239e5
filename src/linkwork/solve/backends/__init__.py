"""Where a kernel runs: on threads, on a cluster, or in place for a Stepper."""
