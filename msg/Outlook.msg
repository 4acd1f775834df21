# What a robot expects of the objects that it tracks, after one camera frame.

std_msgs/Header header  # The frame's stamp; frame_id is "map"
float64[] seconds       # The times that each forecast covers, after the stamp [s]
Forecast[] forecasts
