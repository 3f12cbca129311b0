"""Puts the voxel stage's networks on the device that was asked for."""

from kinevox.core.weights import Weights
from kinevox.voxel.networks import Networks


def open_networks(weights: Weights) -> Networks:
    if weights.device == "cpu":
        return Networks(weights)
    from kinevox.gpu.networks import GpuNetworks

    return GpuNetworks(weights)
