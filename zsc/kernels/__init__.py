"""Products, convolutions and the recurrence, in the forms that XLA trains fast."""
