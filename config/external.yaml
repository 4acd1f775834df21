# Robots whose drivers you start yourself. Each speaks the backend topics in docs/ros.md.
#   On each robot:        piphen up config/external.yaml --only robot1
#   On the workstation:   piphen up config/external.yaml --only brain --only microbrains
# Every machine needs the same file and the same ROS_DOMAIN_ID.
version: 1
backend: external # No simulator starts, and the nodes follow the wall clock.

# Measure these. The robots find their place in the map by the edges of the surfaces.
floor: {size: [4.0, 3.6]}
surfaces:
  table: {size: [1.2, 0.7], height: 0.74}

robots:
  robot1:
    start: {at: [0.0, -0.95], yaw_deg: 90} # Where it stands when its odometry reads zero.
    limits: {base_speed: 0.15, joint_speed: 1.5} # Start slowly [m/s, rad/s].
  robot2:
    start: {at: [0.0, 0.95], yaw_deg: -90}
    limits: {base_speed: 0.15, joint_speed: 1.5}
