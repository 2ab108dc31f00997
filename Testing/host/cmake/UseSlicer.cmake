# Like the real macro, this copies each file to its own relative path under the build's module folder and
# installs that folder. So a file listed as ../x builds, and is missing from the install.
macro(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(MY "WITH_GENERIC_TESTS" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  if(MY_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Unknown keywords: ${MY_UNPARSED_ARGUMENTS}")
  endif()
  add_custom_target(Copy${MY_NAME})  # fails if two calls share a name
  foreach(file ${MY_SCRIPTS} ${MY_RESOURCES})
    configure_file(${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_BINARY_DIR}/lib/modules/${file} COPYONLY)
  endforeach()
  install(DIRECTORY ${CMAKE_BINARY_DIR}/lib/modules/ DESTINATION modules)
endmacro()

macro(slicer_add_python_unittest keyword script)
  message(STATUS "CTest runs ${CMAKE_CURRENT_SOURCE_DIR}/${script}")
endmacro()
