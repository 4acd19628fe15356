"""What a transition matrix implies: its long run, passages and forecasts, with intervals."""
