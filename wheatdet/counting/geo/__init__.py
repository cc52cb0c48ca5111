"""Orthomosaics and plot polygons. These modules need the extra `geo`."""
