"""Augmentation racks: placement, planning which hosts to suspend, and suspending them."""
