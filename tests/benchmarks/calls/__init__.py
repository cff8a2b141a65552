"""The targets of calls, and the implementations of methods, against compilers."""
