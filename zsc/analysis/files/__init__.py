"""Readers for the files that users bring: activity, and people's trials."""

from zsc.analysis.files.recordings import read_recording
from zsc.analysis.files.trials import read_trials

__all__ = ["read_recording", "read_trials"]
