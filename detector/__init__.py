"""Train an object detector from your own images, on a CPU.

model = detector.train(positives="pos", negatives="neg")  # or boxes="annotations"
found = model.detect("street.jpg")
metrics = detector.evaluate(model, boxes="test.json")
"""

import lazy_loader

# The names are listed in __init__.pyi, and load on first use so that `detector --help` is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "2.0.0"
