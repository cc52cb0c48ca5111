"""Training's settings as plain values. It imports nothing heavy, so `--help` is quick."""
