"""From heads to plots: plot tables, polygons and grids."""
