"""Decides what an input means. Nothing here selects, and nothing here imports `ctopk._ops`."""
