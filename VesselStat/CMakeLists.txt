vesselstat_files(scripts resources VesselStatSlicer)
slicerMacroBuildScriptedModule(
  NAME VesselStat
  SCRIPTS VesselStat.py ${scripts}
  RESOURCES ${resources}
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT VesselStat.py)
endif()
