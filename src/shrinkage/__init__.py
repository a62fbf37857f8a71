"""Ridge, lasso and elastic net: certified exact, fast, with scikit-learn's interface."""

import lazy_loader

# Public names are listed in __init__.pyi and load on first use: scikit-learn is slow to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
