"""Workers: the processes that execute stages, one run each. `node/` and `python/` run inside them."""
