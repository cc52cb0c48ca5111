"""The sampling frame in a photo: from edges to bars, to four corners, to a scale."""
