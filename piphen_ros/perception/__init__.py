"""From RGB-D frames to tracked objects and a place in the map."""
