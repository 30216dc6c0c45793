"""Numba functions on plain arrays, with one file per model.

Responses are grouped by example: example ``i`` owns ``offsets[i]:offsets[i + 1]`` of ``workers``
and ``labels``, sorted by worker and then label. All three are ``uint32``, which spares Numba its
check for negative indices. ``gold[i]`` is a class code, or -1 where the class is unknown.
"""
