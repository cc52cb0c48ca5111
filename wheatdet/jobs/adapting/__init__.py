"""Fitting a model to a new field."""
