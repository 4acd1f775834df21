# A printed ArUco marker in view.

uint16 id
float64 x  # Of its centre, in the enclosing message's frame [m]
float64 y
