cmake_minimum_required(VERSION 3.20.6...3.28.0 FATAL_ERROR)

project(VesselStat)

# OWNER, here and in VesselStat.json, stands for the account that publishes the repository.
set(EXTENSION_HOMEPAGE "https://github.com/OWNER/SlicerVesselStat")
set(EXTENSION_CONTRIBUTORS "The VesselStat contributors")
set(EXTENSION_DESCRIPTION "Segments the vessels of an angiogram with one click, and measures them. Research software, not a medical device.")
set(EXTENSION_ICONURL "https://raw.githubusercontent.com/OWNER/SlicerVesselStat/main/Resources/Icons/VesselStat.png")
set(EXTENSION_SCREENSHOTURLS "https://raw.githubusercontent.com/OWNER/SlicerVesselStat/main/docs/images/slicer-views.png")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# Lists every file in the given folders of the calling directory, so that there is no list to keep.
# Slicer's macro ships only what lies below its caller, hence one call here and one in VesselStat/.
function(vesselstat_files scripts_variable resources_variable)
  list(TRANSFORM ARGN APPEND "/*" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE scripts RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ${patterns})
  list(FILTER scripts EXCLUDE REGEX "/(__pycache__/|\\.)")
  set(resources ${scripts})
  list(FILTER scripts INCLUDE REGEX "\\.py$")
  list(FILTER resources EXCLUDE REGEX "\\.py$")
  set(${scripts_variable} ${scripts} PARENT_SCOPE)
  set(${resources_variable} ${resources} PARENT_SCOPE)
endfunction()

vesselstat_files(scripts resources VesselStatLib Resources)
slicerMacroBuildScriptedModule(NAME VesselStatLib SCRIPTS ${scripts} RESOURCES ${resources})

add_subdirectory(VesselStat)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
