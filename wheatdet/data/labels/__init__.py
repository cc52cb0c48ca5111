"""Labelled images: their formats, checks and splits."""
