"""Letter scenes, gaze, log-polar glimpses and dot displays."""
