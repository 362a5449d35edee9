# shadercache_add_shaders(TARGET SOURCES file...
#                         [OUTPUT_DIRECTORY folder] [PACK file [COMPRESS]]
#                         [OPTIONS option...] [GLSLANG_OPTIONS option...])
#
# Has the shaders compiled through the cache before TARGET is built. A source is SPIR-V if it ends in
# .spv, and otherwise goes through glslangValidator first. A result is called by its source's path from
# the current build or source folder, or else by its name, and ends in .spv. OUTPUT_DIRECTORY is
# shaders/ by default. It and PACK are taken from the current build folder, or with several
# configurations from that of each. OPTIONS are those of `shadercache compile`. Both kinds of option
# may hold generator expressions.

cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

# Sets `name` to what a source's result is called, and `input` to the SPIR-V that the cache gets.
function(_shadercache_stage source folder)
  cmake_path(ABSOLUTE_PATH source NORMALIZE)
  cmake_path(GET source FILENAME name)
  # Either folder may be inside the other, and then the nearer one counts.
  set(longest 0)
  foreach(base "${CMAKE_CURRENT_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")
    cmake_path(IS_PREFIX base "${source}" is_below)
    string(LENGTH "${base}" length)
    if(is_below AND length GREATER longest)
      set(longest ${length})
      cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${base}" OUTPUT_VARIABLE name)
    endif()
  endforeach()
  if(name MATCHES "\\.[sS][pP][vV]$")
    set(input "${folder}/${name}")
    set(make COMMAND "${CMAKE_COMMAND}" -E copy "${source}" "${input}")
  else()
    string(APPEND name .spv)
    set(input "${folder}/${name}")
    find_program(SHADERCACHE_GLSLANG NAMES glslangValidator glslang REQUIRED)
    # -Od leaves optimising and legalizing to the cache, which checks them.
    set(make COMMAND "${SHADERCACHE_GLSLANG}" -V -Od --quiet ${ARGN} --depfile "${input}.d"
                     -o "${input}" "${source}"
             DEPFILE "${input}.d")
  endif()
  cmake_path(GET input PARENT_PATH parent)
  add_custom_command(OUTPUT "${input}" DEPENDS "${source}" VERBATIM COMMAND_EXPAND_LISTS
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${parent}" ${make})
  set(name "${name}" PARENT_SCOPE)
  set(input "${input}" PARENT_SCOPE)
endfunction()

function(shadercache_add_shaders target)
  cmake_parse_arguments(PARSE_ARGV 1 ARG COMPRESS
    "OUTPUT_DIRECTORY;PACK" "SOURCES;OPTIONS;GLSLANG_OPTIONS")
  if(DEFINED ARG_UNPARSED_ARGUMENTS OR NOT DEFINED ARG_SOURCES)
    message(FATAL_ERROR "usage: shadercache_add_shaders(TARGET SOURCES file... ...)")
  endif()
  if(NOT DEFINED ARG_OUTPUT_DIRECTORY)
    set(ARG_OUTPUT_DIRECTORY shaders)
  endif()
  set(build "${CMAKE_CURRENT_BINARY_DIR}")
  get_property(has_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(has_configurations)
    string(APPEND build "/$<CONFIG>")
  endif()
  cmake_path(ABSOLUTE_PATH ARG_OUTPUT_DIRECTORY BASE_DIRECTORY "${build}")

  # A folder for each list, so that a shader that has left the list is not packed.
  string(SHA1 call "${ARG_SOURCES};${ARG_OUTPUT_DIRECTORY}")
  string(SUBSTRING "${call}" 0 8 call)
  set(folder "${build}/CMakeFiles/${target}.shaders/${call}")
  set(inputs)
  set(outputs)
  foreach(source IN LISTS ARG_SOURCES)
    _shadercache_stage("${source}" "${folder}" ${ARG_GLSLANG_OPTIONS})
    set(output "${ARG_OUTPUT_DIRECTORY}/${name}")
    list(APPEND inputs "${input}")
    # Another target may have asked for the same.
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    string(SHA1 rule "${source};${ARG_OPTIONS};${ARG_GLSLANG_OPTIONS}")
    get_property(maker GLOBAL PROPERTY "shadercache ${output}")
    if(maker MATCHES "^${rule};(.+)")
      add_dependencies(${target} ${CMAKE_MATCH_1})
      continue()
    elseif(maker)
      message(FATAL_ERROR "shadercache_add_shaders: two shaders would both become ${output}")
    endif()
    set_property(GLOBAL PROPERTY "shadercache ${output}" ${rule} ${target}_shaders_${call})
    add_custom_command(OUTPUT "${output}" DEPENDS "${input}" VERBATIM COMMAND_EXPAND_LISTS
      COMMAND shadercache::command compile ${ARG_OPTIONS} "${input}" -o "${output}")
    list(APPEND outputs "${output}")
  endforeach()
  if(DEFINED ARG_PACK)
    cmake_path(ABSOLUTE_PATH ARG_PACK BASE_DIRECTORY "${build}")
    add_custom_command(OUTPUT "${ARG_PACK}" DEPENDS ${inputs} VERBATIM COMMAND_EXPAND_LISTS
      COMMAND shadercache::command pack $<$<BOOL:${ARG_COMPRESS}>:--compress> ${ARG_OPTIONS}
              "${folder}" -o "${ARG_PACK}")
    list(APPEND outputs "${ARG_PACK}")
  endif()
  add_custom_target(${target}_shaders_${call} DEPENDS ${outputs})
  add_dependencies(${target} ${target}_shaders_${call})
endfunction()

cmake_policy(POP)
