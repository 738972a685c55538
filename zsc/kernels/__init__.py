"""The fast forms of the layers. Each says which plain form it equals, and is tested against it."""
