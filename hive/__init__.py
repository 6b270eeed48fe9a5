"""Settings, root URLs, the ASGI application and the commands that run Hive."""
