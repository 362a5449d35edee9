# In the static library only the API's functions have their own names, so that what it bundles cannot
# meet a game's own protobuf, OpenSSL or operator new. A script takes the linker's place to make it.

set(script ${CMAKE_CURRENT_SOURCE_DIR}/archive_${os}.sh)
set(CMAKE_CXX_LINK_EXECUTABLE "${script} ${CMAKE_CXX_COMPILER} <TARGET> <OBJECTS> <LINK_LIBRARIES>")
add_executable(shadercache_static
  $<TARGET_OBJECTS:shadercache_engine> $<TARGET_OBJECTS:shadercache_pack_api>)
target_link_libraries(shadercache_static PRIVATE shadercache_private_runtime shadercache_engine)
set_target_properties(shadercache_static PROPERTIES LINKER_LANGUAGE CXX
  LINK_DEPENDS "${script};${CMAKE_CURRENT_SOURCE_DIR}/any_comdat.py"
  OUTPUT_NAME libshadercache SUFFIX .a RUNTIME_OUTPUT_DIRECTORY ${output}/lib SKIP_BUILD_RPATH ON)
install(FILES $<TARGET_FILE:shadercache_static> DESTINATION lib)
