"""Frozen ImageNet networks in pure JAX: the HCNN of Nasr and Nieder, and ResNet-18."""

from zsc.hcnn.network import Network, logits, probabilities, units, untrained
from zsc.hcnn.weights import NETWORKS, load
