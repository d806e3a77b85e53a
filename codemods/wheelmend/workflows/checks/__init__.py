"""`test`: run each patch's check on upstream and on the fixed wheel."""
