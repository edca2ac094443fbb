"""2D photoacoustic tomography: open, calibrate, reconstruct, unmix and simulate scans.

Everything is in SI units, with angles in degrees. Signals are ``[..., detector, time]`` and images
``[..., row = y, column = x]``.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
