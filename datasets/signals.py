from django.dispatch import Signal

# Sent with `upload` and `version`, inside the transaction that publishes the version.
upload_imported = Signal()
# Sent with `outputs_from`, `positions` and `batch`, for a higher app to put in outputs that no datapoint holds.
rows_copied = Signal()
