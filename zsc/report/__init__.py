"""Progress, figures, the HTML page, and the one way to judge a claim."""
