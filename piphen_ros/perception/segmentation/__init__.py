"""Unknown objects in one RGB-D frame. Start at `segmenter.segment`."""
