"""The typed values that pass between the stages, and the network runtime."""
