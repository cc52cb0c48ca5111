"""Output folders, for every command."""
