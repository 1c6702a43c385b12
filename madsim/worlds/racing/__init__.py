"""Car racing on the physics of stock TORCS."""
