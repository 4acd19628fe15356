"""The one model of the next state, in which causes add up:

    log odds of the next state = a[hidden state, context] + b[state] · terms.

The hidden state is a class, a regime or nothing. Three solutions find its maximum: `contexts/` in
closed form, `logits/` where there are terms, and `latent/` where there is a hidden layer.
"""
