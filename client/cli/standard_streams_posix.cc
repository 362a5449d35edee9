#include "client/cli/standard_streams.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <iostream>

namespace shadercache::cli {

// A standard descriptor that the caller has closed must not be reused for a socket or a file, which
// would then get what is printed. Writing to it still fails.
void PrepareStandardStreams() {
  // A new socket gets the lowest free descriptor. It cannot be written while it is unconnected, and
  // unlike /dev/null it cannot be opened again for writing through /dev/stdout.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) socket(AF_UNIX, SOCK_STREAM, 0);
  }
}

bool ErrorsGoToTerminal() { return isatty(STDERR_FILENO) != 0; }

bool FlushStandardOutput() {
  // A network file system may report a full disk only when a descriptor is closed.
  return std::cout.flush() && close(dup(STDOUT_FILENO)) == 0;
}

}  // namespace shadercache::cli
