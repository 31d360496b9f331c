"""The network behind each recipe."""

from ray_ser.errors import ModelError
from ray_ser.models.card import ModelCard
from ray_ser.models.default_network import DefaultNetwork
from ray_ser.models.network import Network
from ray_ser.models.papers.cnn_networks import cnn_network
from ray_ser.models.papers.paper_recipes import STAGES
from ray_ser.models.papers.reconstruction_network import ReconstructionNetwork

_NETWORKS: dict[str, type[Network]] = {"default": DefaultNetwork, "reconstruction": ReconstructionNetwork}


def build_network(card: ModelCard) -> Network:
    if card.recipe in STAGES:
        return cnn_network(card, STAGES[card.recipe])
    if card.recipe not in _NETWORKS:
        raise ModelError(f"this release does not know the model's recipe, {card.recipe!r}")
    return _NETWORKS[card.recipe](card)
