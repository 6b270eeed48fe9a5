"""What an evaluator may use."""

ROW_SECONDS = 10.0
LOAD_SECONDS = 60.0  # For its imports and whatever else it does once.
MEMORY_BYTES = 2**30
SCRATCH_BYTES = 256 * 2**20
SCRATCH_FILES = 10_000
OPEN_FILES = 256
PRINTED_CHARACTERS = 10_000
TEXT_CHARACTERS = 20_000  # Of a label or an explanation.
SOURCE_CHARACTERS = 200_000
