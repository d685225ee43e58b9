"""What training learns, and its file."""
