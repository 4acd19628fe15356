"""What any fit of sequences says of other symbols: scores, predictions, forecasts, simulations."""
