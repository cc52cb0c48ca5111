"""Average the weights of models that descend from one model, and store the kernels in float16.

python -m recipes.soup OUT MODEL...

The first model gives the thresholds and the record of training, so it must have seen all the data.
"""

import sys
from dataclasses import replace

import numpy as np

from wheatdet.jobs.pack import halved
from wheatdet.models.model_file import read_model

if __name__ == "__main__":
    models = [read_model(x) for x in sys.argv[2:]]
    weights = {
        name: halved(
            np.mean([x.weights[name] for x in models], axis=0, dtype=float).astype(own.dtype)
        )
        for name, own in models[0].weights.items()
    }
    replace(models[0], weights=weights, graph=None).save(sys.argv[1])
