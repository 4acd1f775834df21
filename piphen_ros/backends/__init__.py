"""Whatever moves the joints and fills the camera topics."""
