"""What `detector detect` does with many files: find, list and save, as the results come."""
