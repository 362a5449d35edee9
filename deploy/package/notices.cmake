# Run while installing. Other people's code goes out with its licences, as Debian words them.

cmake_policy(VERSION 3.25)
set(notices "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/share/doc/shadercache/third-party")

function(warn_of_missing_licence name)
  message(WARNING "No licence of ${name} was found. Add it before you pass this build on.")
endfunction()

function(copy_notices_of_packages)
  foreach(package IN LISTS ARGN)
    if(NOT EXISTS /usr/share/doc/${package}/copyright)
      warn_of_missing_licence(${package})
      continue()
    endif()
    # The LGPL entitles whoever gets a library to the source of that very version.
    execute_process(COMMAND dpkg-query --show [[--showformat=${source:Package} ${source:Version}\n]]
      ${package} OUTPUT_VARIABLE source)
    file(READ /usr/share/doc/${package}/copyright licence)
    file(WRITE "${notices}/${package}.txt" "Debian's source package: ${source}\n${licence}")
  endforeach()
endfunction()

# The notices refer to these.
function(copy_common_licences)
  file(GLOB common /usr/share/common-licenses/*)
  foreach(licence IN LISTS common)
    # Some are links, which Windows does not unpack.
    cmake_path(GET licence FILENAME name)
    configure_file(${licence} "${notices}/common-licenses/${name}" COPYONLY)
  endforeach()
endfunction()

function(copy_notices_of_libraries)
  # One query asks for all, since each reads dpkg's whole database.
  set(names)
  foreach(library IN LISTS ARGN)
    if(NOT IS_SYMLINK "${library}")
      cmake_path(GET library FILENAME name)
      list(APPEND names ${name})
    endif()
  endforeach()
  list(TRANSFORM names PREPEND "*-linux-gnu*/" OUTPUT_VARIABLE patterns)
  execute_process(COMMAND dpkg-query --search ${patterns} OUTPUT_VARIABLE owners ERROR_QUIET)
  # Each line is "PACKAGE:ARCHITECTURE: PATH".
  string(REGEX MATCHALL "[^\n]+" owners "${owners}")
  set(packages)
  foreach(line IN LISTS owners)
    cmake_path(GET line FILENAME name)
    if(name IN_LIST names)
      list(REMOVE_ITEM names ${name})
      string(REGEX MATCH "^[^:]+" package "${line}")
      list(APPEND packages ${package})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES packages)
  copy_notices_of_packages(${packages})
  foreach(name IN LISTS names)
    warn_of_missing_licence(${name})
  endforeach()
  copy_common_licences()
endfunction()
