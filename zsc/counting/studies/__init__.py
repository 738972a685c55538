"""Studies: several conditions, and the tables that compare them."""
