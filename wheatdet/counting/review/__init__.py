"""Why a count may be doubtful."""
