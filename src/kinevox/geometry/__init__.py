"""Rays, single-view lifting, cross-view association and triangulation."""
