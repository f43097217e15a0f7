"""What a running stage asks of the core: calls to tools, `src`, look-ups and `recall`."""
