"""The verifier. `script.py` ships beside the wheels as it is, and runs under an image's Python."""
