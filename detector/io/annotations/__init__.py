"""A reader for each annotation format. They only parse; `datasets.assembly` finds the images."""
