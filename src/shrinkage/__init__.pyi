from .features.fourier import FourierFeatures as FourierFeatures
from .tables.encoder import TableEncoder as TableEncoder
