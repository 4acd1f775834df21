"""PIPN on recorded tracks of one box that is tossed or slid. docs/tracks.md is the manual."""
