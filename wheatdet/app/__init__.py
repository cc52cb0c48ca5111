"""The local page. Its routes call `jobs/`, and the results folder is its only state."""
