cmake_minimum_required(VERSION 3.20)
project(tf2_msgs)

find_package(ament_cmake REQUIRED)
include(../interfaces.cmake)

generate_interfaces(geometry_msgs)

ament_package()
