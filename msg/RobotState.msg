# A robot's own estimate of its state.

string name
geometry_msgs/Pose pose    # Of <name>/base_link in map [m]
float64 position_sigma     # Standard deviation of each horizontal coordinate [m]
string[] joint_names       # LeRobot's names
float64[] joint_positions  # [rad]
string fault               # Why the robot cannot work now; empty if it can
