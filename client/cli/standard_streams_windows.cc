#include "client/cli/standard_streams.h"

#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>

namespace shadercache::cli {
namespace {

UINT callers_code_page = 0;

}  // namespace

void PrepareStandardStreams() {
  // In text mode a shader's bytes would change on their way to a pipe.
  _setmode(_fileno(stdout), _O_BINARY);
  _setmode(_fileno(stderr), _O_BINARY);
  callers_code_page = GetConsoleOutputCP();
  // The console outlives this process, and the programs of a parallel build share it.
  if (callers_code_page == CP_UTF8 ||
      (_isatty(_fileno(stdout)) == 0 && _isatty(_fileno(stderr)) == 0))
    return;
  SetConsoleOutputCP(CP_UTF8);
  std::atexit([] { SetConsoleOutputCP(callers_code_page); });
}

bool ErrorsGoToTerminal() {
  HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
  DWORD mode = 0;
  return GetConsoleMode(console, &mode) &&
         SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

bool FlushStandardOutput() { return std::cout.flush().good(); }

}  // namespace shadercache::cli
