"""How work is run: compiled loops, threads, clusters, progress and safe writes."""
