"""Support vector machines, and the linear classifiers that lead up to them."""

import lazy_loader

# The names are listed in __init__.pyi, and load on first use so that detection imports no solver.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
