"""The registry of networks. Whatever is listed here can be trained, stored and run."""

from .comparisons import DEUnet, PlainUnet, Ynet
from .dudounet import Autoencoder, DuDoUnet
from .dunet import DUNet
from .network import Network
from .recurrent import Recurrent
from .refiner import Refiner
from .unet import DavoudiUnet, UnetClassifier

_LISTED: tuple[type[Network], ...] = (
    DUNet,
    UnetClassifier,
    DavoudiUnet,
    PlainUnet,
    DuDoUnet,
    Ynet,
    DEUnet,
    Autoencoder,
    Recurrent,
    Refiner,
)
NETWORKS = {network.name: network for network in _LISTED}
