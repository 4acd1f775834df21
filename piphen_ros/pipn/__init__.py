"""PIPN: a physical prior, and a network that corrects it and says how sure it is."""
