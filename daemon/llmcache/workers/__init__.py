"""Runs worker processes, which start when called and exit when idle.

Whatever is heavy or may crash runs in one: parsers, masking, the model SDK. Arguments, results and
errors are pickled; both ends are this same build.
"""
