"""`unpack` and `capture`: write a patch from changes that a user made."""
