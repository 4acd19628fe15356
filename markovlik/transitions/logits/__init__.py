"""The model with terms and no hidden layer: a multinomial logit for each state left."""
