"""Where data can be had: a drawn field, and published sets."""
