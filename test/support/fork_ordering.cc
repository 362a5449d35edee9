// Stands for vfork under TSan, which would make that a plain fork. A parent could then signal its
// child's process group before there is one, and wait for ever for the child to die.

#include <unistd.h>

extern "C" pid_t ForkIntoOwnGroup() noexcept {
  const pid_t pid = fork();
  if (pid > 0) setpgid(pid, pid);
  return pid;
}
