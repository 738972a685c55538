"""Letter scenes, gaze, log-polar glimpses and dot displays."""

from zsc.stimuli.image_files import read_images
from zsc.stimuli.images import log_polar
from zsc.stimuli.scenes import Scenes, make_scenes, split_scenes, splits

__all__ = ["Scenes", "log_polar", "make_scenes", "read_images", "split_scenes", "splits"]
