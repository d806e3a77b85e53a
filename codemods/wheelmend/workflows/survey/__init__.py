"""`survey`: try every patch on every release."""
