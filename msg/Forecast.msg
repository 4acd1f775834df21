# Where one object is expected to be, at each of the outlook's times.
# A sigma is the standard deviation of each coordinate [m]; their squares add up to the whole.

string id                                 # As in the robot's graph
geometry_msgs/Pose[] poses                # Of the centre of its bounding box [m]
geometry_msgs/Vector3[] perception_sigma  # From noisy or missing sightings
geometry_msgs/Vector3[] model_sigma       # From too little training on scenes like this one
geometry_msgs/Vector3[] environment_sigma # From what no sighting shows, such as friction
