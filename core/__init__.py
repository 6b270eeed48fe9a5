"""Only what several apps need: durable jobs, bulk writes, frame caches and live progress."""
