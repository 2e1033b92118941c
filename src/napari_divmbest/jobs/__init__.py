"""Long jobs that go from files to files: block by block, in batches, on a cluster."""
