"""A short file for each format. `io.stored` says what it holds."""
