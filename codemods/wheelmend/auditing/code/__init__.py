"""A model of Python code for the audit's rules: modules, scopes, classes and signatures.

Each question has three answers: yes, no, and unknown. A rule reports only a certain no.
"""
