"""The PyTorch definitions of the networks."""
