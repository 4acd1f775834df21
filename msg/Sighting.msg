# What one camera frame showed. It goes from a robot's perception process to its cerebellum.

std_msgs/Header header  # The frame's stamp; frame_id is <robot>/base_link
SceneObject[] objects   # Without ids
Fiducial[] markers
float32[] edges         # Points on the outline of surfaces: x [m], y [m], sigma [m], repeated
float64 surface_height  # Of the surface that the relief rests on, above the floor [m]
uint8[] relief          # Highest point seen over each cell of the surface [mm]; 255 = unseen.
                        # Row-major, 240 x 240 cells of 0.01 m centred on base_link; rows run along y
uint16[] described      # Indices of the objects whose appearance is known
float32[] appearances   # One unit vector for each of those, concatenated
