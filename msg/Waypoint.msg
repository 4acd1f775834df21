# Where a robot expects its base to be.

float64 x        # In map [m]
float64 y        # In map [m]
float64 yaw      # In map [rad]
float64 seconds  # From the graph's stamp [s]
