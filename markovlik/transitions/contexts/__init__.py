"""The model with neither terms nor a hidden layer, whose maximum has a closed form."""
