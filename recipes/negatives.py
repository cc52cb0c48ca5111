"""Copy the pictures without wheat that may be trained on: all but the dates that are held out.

python -m recipes.negatives OUT
"""

import shutil
import sys
from pathlib import Path

from benchmarks.common import SHARED, held_out_negatives

if __name__ == "__main__":
    (out := Path(sys.argv[1])).mkdir(parents=True)
    for file in set((SHARED / "negatives").rglob("*.jpg")) - set(held_out_negatives()):
        shutil.copy(file, out)
