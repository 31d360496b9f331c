"""The network behind each recipe."""

from ray_ser.errors import ModelError
from ray_ser.models.card import ModelCard
from ray_ser.models.default_network import DefaultNetwork
from ray_ser.models.network import Network

_NETWORKS: dict[str, type[Network]] = {"default": DefaultNetwork}


def build_network(card: ModelCard) -> Network:
    if card.recipe not in _NETWORKS:
        raise ModelError(f"this release does not know the model's recipe, {card.recipe!r}")
    return _NETWORKS[card.recipe](card)
