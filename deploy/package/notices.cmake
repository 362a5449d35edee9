# Run while installing. Other people's code goes out with its licences, as Debian words them.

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

function(copy_notices_of_libraries)
  foreach(library IN LISTS ARGN)
    if(IS_SYMLINK "${library}")
      continue()
    endif()
    cmake_path(GET library FILENAME name)
    execute_process(COMMAND dpkg-query --search "*-linux-gnu*/${name}" OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX MATCH "^[^:]+" package "${owner}")
    if(package)
      copy_notices_of_packages(${package})
    else()
      warn_of_missing_licence(${name})
    endif()
  endforeach()
  # The notices refer to these.
  file(GLOB common /usr/share/common-licenses)
  file(COPY ${common} DESTINATION "${notices}")
endfunction()
