"""Which pictures are alike: to choose varied ones, and to find near-duplicates."""
