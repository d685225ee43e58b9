"""Running a model over folders, videos and live input. Start at `run.py`."""
