"""`python -m linkwork`."""

from linkwork.cli import main

if __name__ == "__main__":  # A local cluster's workers import this module again.
    main()
