# What the image model and an object's points say about it. docs/naming.md describes both.

float32[] appearance  # A unit vector; empty if the object has not been described
float32[] shape       # Lengths that do not change when it is moved or turned [m]
