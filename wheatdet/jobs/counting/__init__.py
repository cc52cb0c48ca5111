"""`count` and `report`: from inputs to a results folder."""
