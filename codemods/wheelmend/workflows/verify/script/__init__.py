"""The parts of wheelmend_verify.py, which `verifier.py` joins into that one file.

They run inside vendor images, and may use only the standard library of Python 3.8. They share one
namespace there: import from another part with `from ... import`, and define no name twice.
"""
