"""Reading files, mapping their columns, and storing and exploring the rows."""
