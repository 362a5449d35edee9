# The command, the library and the layer are built by further runs of this project, one for each
# platform, in which they link bundled libraries and protobuf's lite runtime. Those cannot share a build
# with the daemon's gRPC. This build keeps the client's targets for the tests and the linter, and does
# not link them.

cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
include(ExternalProject)

# client_build(NAME OUTPUT_FOLDER CMAKE_ARGUMENT...) builds in build/NAME.
function(client_build name output)
  ExternalProject_Add(${name}_client
    SOURCE_DIR ${PROJECT_SOURCE_DIR}
    BINARY_DIR ${PROJECT_BINARY_DIR}/${name}
    CMAKE_ARGS
      -DSHADERCACHE_CLIENT_ONLY=ON
      -DSHADERCACHE_CLIENT_SOURCES=${SHADERCACHE_CLIENT_SOURCES}
      -DSHADERCACHE_HOST_BUILD=${PROJECT_BINARY_DIR}
      -DSHADERCACHE_OUTPUT=${output}
      -DSHADERCACHE_PROTOC=$<TARGET_FILE:protobuf::protoc>
      -DSHADERCACHE_WERROR=${SHADERCACHE_WERROR}
      -DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE}
      -DCMAKE_UNITY_BUILD=${CMAKE_UNITY_BUILD}
      ${ARGN}
    LOG_CONFIGURE ON
    LOG_OUTPUT_ON_FAILURE ON
    BUILD_COMMAND ${CMAKE_COMMAND} --build <BINARY_DIR> --parallel ${cores}
    BUILD_ALWAYS ON
    INSTALL_COMMAND ""
    DEPENDS shadercache_json_code)
  set_target_properties(${name}_client PROPERTIES IS_BUNDLED ON)
  add_dependencies(client ${name}_client)
endfunction()

set(compilers -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER})
client_build(thin ${PROJECT_BINARY_DIR} ${compilers})
install(SCRIPT ${PROJECT_BINARY_DIR}/thin/cmake_install.cmake)
if(SHADERCACHE_LAYER_32)
  client_build(thin32 ${PROJECT_BINARY_DIR} ${compilers} --toolchain=${CMAKE_CURRENT_LIST_DIR}/linux32.cmake)
  install(SCRIPT ${PROJECT_BINARY_DIR}/thin32/cmake_install.cmake)
endif()
if(SHADERCACHE_WINDOWS)
  client_build(windows ${PROJECT_BINARY_DIR}/windows --toolchain=${CMAKE_CURRENT_LIST_DIR}/windows.cmake
    -DSHADERCACHE_TESTS=${SHADERCACHE_TESTS})
endif()

set(unused ${PROJECT_BINARY_DIR}/unbundled)
set_target_properties(${client_products} PROPERTIES EXCLUDE_FROM_ALL ON
  RUNTIME_OUTPUT_DIRECTORY ${unused} LIBRARY_OUTPUT_DIRECTORY ${unused}
  ARCHIVE_OUTPUT_DIRECTORY ${unused})
