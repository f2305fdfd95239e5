"""The original study: its program, the same equations solved to convergence, and its learner."""
