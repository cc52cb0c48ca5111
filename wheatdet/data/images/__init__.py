"""Reading and resizing pictures."""
