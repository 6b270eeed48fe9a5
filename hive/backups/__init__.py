"""One file that holds a whole Hive, for either database.

It is a zip archive: `manifest.json`, and for each table a few members that are MessagePack lists of rows.
"""
