"""The model under a hidden layer: latent classes, or the regimes of a hidden Markov model."""
