# The toolchain for Windows x64: MinGW's headers and runtimes, with Clang and LLD. With GCC and its
# linker the DLL would be half as large again, since they cannot drop unused functions on Windows.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_C_COMPILER clang-19)
set(CMAKE_CXX_COMPILER clang++-19)
set(CMAKE_C_COMPILER_TARGET x86_64-w64-mingw32)
set(CMAKE_CXX_COMPILER_TARGET x86_64-w64-mingw32)
foreach(tool ar objcopy ranlib strip)
  string(TOUPPER ${tool} name)
  find_program(CMAKE_${name} x86_64-w64-mingw32-${tool} REQUIRED)
endforeach()
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
# As MinGW's C++ runtime was built.
set(CMAKE_CXX_FLAGS_INIT "-femulated-tls -pthread")
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-fuse-ld=lld -Wl,--icf=safe")
endforeach()
