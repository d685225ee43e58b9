"""Recorded video, cameras and network streams."""
