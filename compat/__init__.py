"""The honeyhive SDK's routes. They translate to Hive's own objects, and keep only what those have no place for."""
