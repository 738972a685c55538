"""The figures and pages of runs and studies."""
