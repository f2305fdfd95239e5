import linkwork as lw
from linkwork.cli import options
from linkwork.cli.shared import opened


def bounce(changes: options.Set = None):
    """Print where the mass is after a second."""
    print(lw.simulate(opened("spring", changes, None).system, until=1).final[0])
