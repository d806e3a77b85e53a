"""Finds the releases that patches fit, and moves the patches to another one."""
