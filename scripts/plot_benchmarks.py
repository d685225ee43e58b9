"""Draw accuracy against speed, from the `frame` part of the speed benchmark.

python scripts/plot_benchmarks.py build/benchmarks/frame.json docs/images/speed.png
"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

figures = json.loads(Path(sys.argv[1]).read_text())
figure = Figure(figsize=(6.4, 3.6), dpi=110, layout="constrained")
axes = figure.subplots()
for name, (milliseconds, precision) in figures.items():
    axes.plot(milliseconds, precision, "o", color="C0" if name.startswith("detector") else "0.4")
    offset = (-20, -15) if "linear" in name else (7, 3)  # it lies close to the Gaussian one
    axes.annotate(name, (milliseconds, precision), offset, textcoords="offset points")
axes.set(xlabel="Milliseconds for a 640×480 frame, on one core", ylabel="Average precision")
axes.set(xlim=(0, 1.2 * max(time for time, _ in figures.values())), title="Finding people")
axes.margins(y=0.15)
axes.grid(color="0.9")
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(sys.argv[2])
