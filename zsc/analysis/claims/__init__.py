"""Every claim that zsc judges, and the functions that turn tables into verdicts on them."""
