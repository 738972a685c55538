"""From what a user asks for to trained seeds."""
