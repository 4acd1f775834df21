"""One robot's cerebellum. Start its drivers beside it."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration

from piphen_ros.nodes.launching import part_of_fleet


def generate_launch_description() -> LaunchDescription:
    """Start the process of the robot that `robot` names."""
    robot = DeclareLaunchArgument("robot", description="Its name in the fleet file")
    return LaunchDescription([robot, *part_of_fleet(LaunchConfiguration("robot"))])
