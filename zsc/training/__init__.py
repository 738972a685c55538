"""One training loop, written for one seed, and the one place that maps it over seeds."""
