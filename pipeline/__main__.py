"""`python -m pipeline`."""

import os
import sys

from pipeline import ROOT

if __name__ == "__main__":
    # `-m` puts the working folder first, where a user's own `download.py` would hide ours.
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != os.getcwd()]
    if ROOT not in sys.path:
        sys.path.insert(0, ROOT)

    from pipeline.cli import main

    sys.exit(main())
