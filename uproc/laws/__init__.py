"""The law of the excess risk, predicted from a distribution and a family."""
