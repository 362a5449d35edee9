# Most of a file's compile time goes to the headers that it includes, so files compile in batches.
# A batch holds files of one target and one folder, so that a new file disturbs no other folder.
# The files of a batch share their anonymous namespace, so keep file-local names unique in a folder.

# Editing a file recompiles its batch, which at this size takes about three times as long.
set(SHADERCACHE_BATCH_SIZE 10)

# For a file that defines a macro to change what a header declares, or that gives a named class a
# member of a file-local type, which GCC faults in an included file.
function(shadercache_compile_alone)
  set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# Shares out `files`, which lie in one folder, evenly among as few batches as will hold them.
function(shadercache_batch_folder target name files)
  list(LENGTH files count)
  if(count EQUAL 1)
    return()
  endif()
  math(EXPR batches "(${count} + ${SHADERCACHE_BATCH_SIZE} - 1) / ${SHADERCACHE_BATCH_SIZE}")
  list(SORT files)
  set(index 0)
  foreach(file IN LISTS files)
    math(EXPR batch "${index} * ${batches} / ${count}")
    math(EXPR index "${index} + 1")
    set_source_files_properties(${file} TARGET_DIRECTORY ${target}
      PROPERTIES UNITY_GROUP ${name}_${batch})
  endforeach()
endfunction()

function(shadercache_batch_target target)
  get_target_property(base ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "[.]cc$")
  set(names)
  foreach(file IN LISTS sources)
    cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY ${base})
    get_source_file_property(alone ${file} TARGET_DIRECTORY ${target} SKIP_UNITY_BUILD_INCLUSION)
    if(NOT alone)
      cmake_path(GET file PARENT_PATH folder)
      cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
      string(MAKE_C_IDENTIFIER ${folder} name)
      list(APPEND names ${name})
      list(APPEND files_in_${name} ${file})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES names)
  foreach(name IN LISTS names)
    shadercache_batch_folder(${target} ${name} "${files_in_${name}}")
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

# Forms the batches of every target in `directory` and below it.
function(shadercache_batch_sources directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(is_bundled ${target} IS_BUNDLED)
    if(NOT is_bundled)
      shadercache_batch_target(${target})
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  list(FILTER children EXCLUDE REGEX "/(abseil|googletest|protobuf)$")
  foreach(child IN LISTS children)
    shadercache_batch_sources(${child})
  endforeach()
endfunction()
