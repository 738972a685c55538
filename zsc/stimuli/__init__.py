"""Scenes, gaze, log-polar glimpses and dot displays."""

from zsc.stimuli.image_files import read_images
from zsc.stimuli.images import log_polar
from zsc.stimuli.letters import LetterScenes, chosen_split, make_scenes, split_scenes, splits
from zsc.stimuli.saliency import look
from zsc.stimuli.scenes import ImageScenes, Scenes
