"""Reading wheels, and writing the ones that replace them."""
