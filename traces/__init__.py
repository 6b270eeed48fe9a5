"""Traffic: OTLP ingest, the trace viewer, monitors and alerts."""
