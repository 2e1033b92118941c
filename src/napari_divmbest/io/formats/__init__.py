"""Readers of one short file each. `io.stored` says what a reader is."""
