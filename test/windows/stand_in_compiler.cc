// Debian has no glslc for Windows. This one claims the version in GLSLC_VERSION, and where it would
// compile, it prints its arguments and exits with 3.

#include <cstdio>
#include <string>

#include "base/environment.h"

int wmain(int argc, wchar_t** argv) {  // NOLINT(readability-identifier-naming)
  if (argc == 2 && argv[1] == std::wstring(L"--version"))
    return std::puts(shadercache::Variable("GLSLC_VERSION").c_str()) < 0 ? 1 : 0;
  for (int i = 1; i < argc; ++i) std::puts(shadercache::ToUtf8(argv[i]).c_str());
  return 3;
}
