"""Finds what cannot work in a package, by reading it and its dependencies. Nothing is run.

Each question has three answers: yes, no, and unknown. A rule reports only a certain no.
"""
