# The toolchain for 32-bit x86 Linux: the host's compiler, with g++-multilib.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR x86)
foreach(language ASM C CXX)
  # Some old games keep the stack aligned to only 4 bytes.
  set(CMAKE_${language}_FLAGS_INIT "-m32 -msse2 -mfpmath=sse -mstackrealign")
endforeach()
