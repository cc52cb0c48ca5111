"""Reading a layout: one module for each kind of file."""
