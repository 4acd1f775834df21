# One object, as a robot or the brain believes it to be. Everything is in the message's frame.

string id                         # Stable while the object is tracked
string label                      # Class, such as "cup"; "unknown" if unsure
string color                      # Colour name, such as "red"
std_msgs/ColorRGBA rgb            # Mean colour, 0 to 1
float64 confidence                # 0 to 1: belief that the object exists and has this label
geometry_msgs/Pose pose           # Centre of the bounding box [m]; z is the axis nearest to up,
                                  # and x the longer of the other two
geometry_msgs/Vector3 velocity    # [m/s]
geometry_msgs/Vector3 size        # Bounding box along the object's own axes [m]
bool round                        # The footprint is a disc, so yaw means nothing
float64 cavity                    # Depth of the open inside, from the rim down [m]; 0 if solid
float64 mass                      # Estimate [kg]
float64 mass_sigma                # Standard deviation of mass [kg]
float64 position_sigma            # Standard deviation of each horizontal coordinate [m]
builtin_interfaces/Time last_seen # By the clock of the robot that saw it
