"""`python -m pipeline`."""

import os
import sys

from pipeline import _leave_out

if __name__ == "__main__":
    _leave_out(os.getcwd())  # `-m` puts it first

    from pipeline.cli import main

    sys.exit(main())
