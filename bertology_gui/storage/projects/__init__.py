"""The project file: its schema, reading, writing and recovery."""
