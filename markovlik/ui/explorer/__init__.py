"""The efficiency explorer, which serves every model."""
