"""Scripts that prepare the bundled model's training data."""
