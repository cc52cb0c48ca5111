"""Output folders: what wheatdet wrote in them, and may therefore replace."""
