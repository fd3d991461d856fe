"""Windows, landmark schemes and edge maps, shared by inference and training."""
