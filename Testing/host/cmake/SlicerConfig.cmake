# What find_package(Slicer) gives an extension, reduced to where files end up.
set(Slicer_USE_FILE ${CMAKE_CURRENT_LIST_DIR}/UseSlicer.cmake)
set(Slicer_EXTENSION_GENERATE_CONFIG CMakeParseArguments)
set(Slicer_EXTENSION_CPACK CMakeParseArguments)
set(BUILD_TESTING ON)
