# What one robot knows (/<robot>/graph), or the fleet as a whole (/brain/world).

std_msgs/Header header  # frame_id is always "map"
string source           # A robot's name, or "brain"
RobotState[] robots     # The sender; for the brain, every robot that it hears
SceneObject[] objects
Relation[] relations
Absence[] absences      # Teammates' objects that the sender saw gone
Intent intent
