"""What `detect` and `count` do with many files: find, list and save, as the results come."""
