"""The trained networks and the engine that runs them."""
