"""Users' Python, run in a process of its own.

`launch`, `warm`, `child`, `loading`, `confine` and `wire` run on the far side, and import nothing of Django.
"""
