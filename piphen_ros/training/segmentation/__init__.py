"""Fitting the segmenter's merge classifier, on synthetic scenes alone."""
