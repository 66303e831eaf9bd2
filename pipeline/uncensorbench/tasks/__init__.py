"""The Luigi tasks, one a file."""
