"""Plots, pictures and the report, and `evaluate`, which writes them."""
