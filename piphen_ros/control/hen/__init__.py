"""The HEN: learned policies for the base and the arms, paced by a learned model of their energy."""
