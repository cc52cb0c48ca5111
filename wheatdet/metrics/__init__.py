"""Scores for detections against true boxes."""
