"""Tables and text files, as people save them."""
