"""Which pictures are copies of each other, or show the same ground."""
