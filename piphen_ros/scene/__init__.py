"""The values that all layers share, and the plugin protocols."""
