"""Everything that touches the disk: result folders, atomic files, checkpoints and the cache."""
