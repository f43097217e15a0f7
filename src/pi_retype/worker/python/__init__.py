"""What runs inside a Python worker. It imports nothing from the rest of Retype."""
