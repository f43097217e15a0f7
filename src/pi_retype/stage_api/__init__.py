"""The stage API as the core sees it. `table.py` lists its functions, and the other modules serve them."""
