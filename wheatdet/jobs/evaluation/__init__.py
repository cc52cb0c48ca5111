"""Scoring models on labelled images."""
