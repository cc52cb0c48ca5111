"""`python train.py [overrides]` is the same as `wheatdet train [overrides]`."""

import sys

from wheatdet.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
