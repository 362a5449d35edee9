# The static library is one object in which only the API's functions are visible, so that what it
# bundles cannot meet a game's own protobuf, OpenSSL or operator new.

set(CMAKE_CXX_LINK_EXECUTABLE
  "${CMAKE_CURRENT_SOURCE_DIR}/prelink.sh ${os} ${CMAKE_CXX_COMPILER} <TARGET> <OBJECTS> <LINK_LIBRARIES>")
add_executable(prelinked $<TARGET_OBJECTS:shadercache_engine> $<TARGET_OBJECTS:shadercache_pack_api>)
target_link_libraries(prelinked PRIVATE shadercache_private_runtime shadercache_engine)
set_target_properties(prelinked PROPERTIES LINKER_LANGUAGE CXX SUFFIX .out
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/prelink.sh RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT shadercache.o DEPENDS prelinked
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:prelinked> shadercache.o)
bundle(shadercache_static STATIC shadercache)
target_sources(shadercache_static PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/shadercache.o)
