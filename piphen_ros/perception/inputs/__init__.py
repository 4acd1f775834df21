"""Frames from cameras, folders and bags. docs/cameras.md lists what is accepted.

Messages are duck-typed, so rclpy's and rosbags' pass through the same code.
"""
