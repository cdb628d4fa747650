"""Fields: the network, its recipe, other resolutions and the picture."""
