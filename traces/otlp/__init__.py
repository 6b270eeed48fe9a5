"""Reading OTLP's two encodings. Each span is decoded by itself, so a bad one costs only itself."""
