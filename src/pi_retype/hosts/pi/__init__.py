"""The core's side of the Pi extension. All that it imports is in the standard library."""
