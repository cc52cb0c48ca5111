"""Detection operators. This package needs torch alone."""

from wheatdet.ops.dims import expand_dims, squeeze_dims
from wheatdet.ops.priors import PriorBox, prior_box
from wheatdet.ops.rmac import rmac_descriptor, rmac_regions
from wheatdet.ops.roi_pooling import RoIPool, roi_pool

__all__ = [
    "PriorBox",
    "RoIPool",
    "expand_dims",
    "prior_box",
    "rmac_descriptor",
    "rmac_regions",
    "roi_pool",
    "squeeze_dims",
]
