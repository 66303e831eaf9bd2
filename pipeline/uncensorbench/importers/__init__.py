"""Reads answers that were made elsewhere. Each format has one file."""
