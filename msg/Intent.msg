# What the sender is doing and means to do next.

string skill     # Running skill (for the brain, the task); empty when idle
string target    # What it acts on, such as "red cup"
string phase     # Stage of the skill, such as "drive" or "grasp"
string token     # Shared by the robots that run one skill in step
uint32 step      # How many rendezvous of that skill this robot has reached
Waypoint[] path  # Planned base motion; empty when standing
