"""Counting each piece of ground once: video, pictures that overlap, and ground that is not crop."""
