"""Training crops."""

from wheatdet.data.augment.field import Augment, FieldAugment

__all__ = ["Augment", "FieldAugment"]
