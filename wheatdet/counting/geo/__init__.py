"""Orthomosaics. These modules need the extra `geo`."""
