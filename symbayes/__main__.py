"""`python -m symbayes`."""

import sys

from symbayes.cli import main

if __name__ == "__main__":
    sys.exit(main())
