"""From pixels to a count: the one inference path that every command shares."""
