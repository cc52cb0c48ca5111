"""The bundle's program. Without arguments, as on a double click, it opens the page."""

import multiprocessing
import sys

from wheatdet.cli import main

if __name__ == "__main__":
    multiprocessing.freeze_support()
    main(sys.argv[1:] or ["app"])
