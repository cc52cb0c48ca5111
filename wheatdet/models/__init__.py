"""Detectors and their files. Importing this package does not import torch."""
