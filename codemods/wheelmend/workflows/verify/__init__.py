"""`verify`: check a wheel, and that an interpreter would import it."""
