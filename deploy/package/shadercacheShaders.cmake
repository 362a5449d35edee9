# shadercache_add_shaders(TARGET SOURCES file...
#                         [OUTPUT_DIRECTORY folder] [PACK file [COMPRESS]] [OPTIONS option...]
#                         [COMPILER program [ARGUMENTS argument...]])
#
# Has the shaders compiled through the cache before TARGET is built. A result is called by its source's
# path from the current build or source folder, or else by its name; what becomes SPIR-V gains .spv.
# Name binaries .spv, .dxbc, .dxil or .cso. OUTPUT_DIRECTORY is shaders/ by default. It and PACK are
# taken from the current build folder, or with several configurations from that of each. OPTIONS are
# those of `shadercache compile`, and may hold generator expressions, but for `--to`.
#
# With COMPILER, the launcher runs that dxc, slangc, glslc or glslangValidator with ARGUMENTS, and
# OPTIONS are the launcher's. A result gains .dxil for a dxc without -spirv, and otherwise .spv.

cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

# Sets `name` to what a source's result is called, as `--root` has it for the two folders.
function(_shadercache_name source options)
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
  set(kept "spv|dxbc|dxil|cso")
  if(options MATCHES "--to[=;]spirv")
    set(kept spv)
  endif()
  string(TOLOWER "${name}" lower)
  if(NOT lower MATCHES "\\.(${kept})$")
    string(APPEND name .spv)
  endif()
  set(name "${name}" PARENT_SCOPE)
endfunction()

function(shadercache_add_shaders target)
  cmake_parse_arguments(PARSE_ARGV 1 ARG COMPRESS
    "COMPILER;OUTPUT_DIRECTORY;PACK" "ARGUMENTS;SOURCES;OPTIONS")
  if(DEFINED ARG_UNPARSED_ARGUMENTS OR NOT DEFINED ARG_SOURCES
     OR (DEFINED ARG_ARGUMENTS AND NOT DEFINED ARG_COMPILER))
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

  string(SHA1 call "${ARG_SOURCES};${ARG_OUTPUT_DIRECTORY};${ARG_PACK}")
  string(SUBSTRING "${call}" 0 8 call)
  set(depfiles "${build}/CMakeFiles/${target}.shaders/${call}")
  set(output_flag -o)
  set(pack_options ${ARG_OPTIONS})
  if(DEFINED ARG_COMPILER)
    if(ARG_COMPILER MATCHES "(^|[/\\])[dD][xX][cC][^/\\]*$")
      set(output_flag -Fo)
    endif()
    # An argument that a generator expression leaves empty is left out.
    set(lead --compiler-argument=)
    string(REPLACE ";" "$<SEMICOLON>" words "${ARG_ARGUMENTS}")
    list(APPEND pack_options --compiler "${ARG_COMPILER}"
      "$<$<BOOL:${words}>:${lead}$<JOIN:${words},$<SEMICOLON>${lead}>>")
  endif()
  set(inputs)
  set(outputs)
  foreach(source IN LISTS ARG_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    _shadercache_name("${source}" "${ARG_OPTIONS}")
    if(output_flag STREQUAL "-Fo" AND NOT "-spirv" IN_LIST ARG_ARGUMENTS)
      cmake_path(REPLACE_EXTENSION name LAST_ONLY .dxil)
    endif()
    set(output "${ARG_OUTPUT_DIRECTORY}/${name}")
    list(APPEND inputs "${source}")
    # Another target may have asked for the same.
    string(SHA1 rule "${source};${ARG_OPTIONS};${ARG_COMPILER};${ARG_ARGUMENTS}")
    get_property(maker GLOBAL PROPERTY "shadercache ${output}")
    if(maker MATCHES "^${rule};(.+)")
      add_dependencies(${target} ${CMAKE_MATCH_1})
      continue()
    elseif(maker)
      message(FATAL_ERROR "shadercache_add_shaders: two shaders would both become ${output}")
    endif()
    set_property(GLOBAL PROPERTY "shadercache ${output}" ${rule} ${target}_shaders_${call})
    set(depfile "${depfiles}/${name}.d")
    if(DEFINED ARG_COMPILER)
      cmake_path(GET output PARENT_PATH folder)
      add_custom_command(OUTPUT "${output}" DEPENDS "${source}" VERBATIM COMMAND_EXPAND_LISTS
        COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
        COMMAND shadercache::command ${ARG_OPTIONS} --depfile "${depfile}" --depfile-target "${output}"
                "${ARG_COMPILER}" ${ARG_ARGUMENTS} "${source}" ${output_flag} "${output}"
        DEPFILE "${depfile}")
    else()
      add_custom_command(OUTPUT "${output}" DEPENDS "${source}" VERBATIM COMMAND_EXPAND_LISTS
        COMMAND shadercache::command compile ${ARG_OPTIONS} "${source}" -o "${output}"
                --depfile "${depfile}"
        DEPFILE "${depfile}")
    endif()
    list(APPEND outputs "${output}")
  endforeach()
  if(DEFINED ARG_PACK)
    cmake_path(ABSOLUTE_PATH ARG_PACK BASE_DIRECTORY "${build}")
    add_custom_command(OUTPUT "${ARG_PACK}" DEPENDS ${inputs} VERBATIM COMMAND_EXPAND_LISTS
      COMMAND shadercache::command pack $<$<BOOL:${ARG_COMPRESS}>:--compress> ${pack_options}
              --root "${CMAKE_CURRENT_SOURCE_DIR}" --root "${CMAKE_CURRENT_BINARY_DIR}" ${inputs}
              -o "${ARG_PACK}" --depfile "${depfiles}.d"
      DEPFILE "${depfiles}.d")
    list(APPEND outputs "${ARG_PACK}")
  endif()
  add_custom_target(${target}_shaders_${call} DEPENDS ${outputs})
  add_dependencies(${target} ${target}_shaders_${call})
endfunction()

cmake_policy(POP)
