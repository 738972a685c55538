"""Run folders, and the sweeps and studies that fill them."""
