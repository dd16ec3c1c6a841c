"""`python -m pipeline`."""

import os
import sys

from pipeline import remove_from_import_path

if __name__ == "__main__":
    remove_from_import_path(os.getcwd())  # `-m` puts it first

    from pipeline.cli import main

    sys.exit(main())
