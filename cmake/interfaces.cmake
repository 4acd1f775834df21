# Generate everything in the project's msg/, srv/ and action/. Arguments: the packages they use.
macro(generate_interfaces)
  foreach(dependency rosidl_default_generators ${ARGN})
    find_package(${dependency} REQUIRED)
  endforeach()

  file(GLOB interfaces RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS
    msg/*.msg srv/*.srv action/*.action)
  rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${ARGN})
  ament_export_dependencies(rosidl_default_runtime)

  # In the ROS wheels these targets name include folders of the machine that built them.
  get_directory_property(imported_targets IMPORTED_TARGETS)
  list(FILTER imported_targets INCLUDE REGEX "__rosidl_generator_py$")
  set_property(TARGET ${imported_targets} PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")
endmacro()
