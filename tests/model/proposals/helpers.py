from detector.features.window import Window
from detector.model.proposals import Sliding


def sliding(window, min_size, max_size, **fields):
    return Sliding(
        window=window, min_size=min_size, max_size=max_size, levels_per_octave=4, **fields
    )


TALL = sliding(Window(("hog",), 8, 7, 14, 5, 12), 96, None)
WIDE = sliding(Window(("hog",), 8, 9, 4, 8, 3), 20, 80)
