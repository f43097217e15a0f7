"""The programs that offer the gateway to a model or a person."""
