"""Bounds and intervals for risks. docs/proofs.md proves them."""
