"""Between the core's values and ROS messages.

`encode_*` builds a message and `decode_*` reads one. Only decoding checks: it raises `BadMessage`
naming the field, so the core never sees what it cannot use.

Encoders cast every number, because rclpy silently corrupts an int in a float field. They fill in
a message's default parts instead of passing new ones, which rclpy would build twice.
"""
