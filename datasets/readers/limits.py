"""Past these, a source is refused. They are set above what people really bring."""

LARGEST_FILE = 20 * 2**30  # Packed or unpacked.
LARGEST_WORKBOOK = 2 * 2**30  # Unpacked.
LONGEST_VALUE = 32 * 2**20  # Characters in a cell, a line of delimited text or a JSON row.
MOST_COLUMNS = 2000
MOST_PACKING = 250  # Times its own size that a large gzip file may unpack to. Logs reach about 20.
