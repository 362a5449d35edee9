shadercache_library(shadercache_external
  SOURCES command.cc confined_run.cc debug_paths.cc installation.cc interface.cc newer_glslc.cc plan.cc
  PUBLIC shadercache_command shadercache_pipeline shadercache_sandbox)
target_link_libraries(shadercache-worker PRIVATE shadercache_external)
