#pragma once

#include "test/support/programs.h"

namespace shadercache::testing {

/// A launcher that gives a daemon's store a disk of 8 MiB, which it alone has mounted.
inline const Words kOnASmallDisk = {"unshare", "-Urm", "sh", "-ec",
                                    R"(mount -t tmpfs -o size=8m disk "$2"; exec "$0" "$@")"};

/// A file on that disk.
inline std::string FillerOf(const Daemon& daemon) {
  return "/proc/" + std::to_string(daemon.process().pid()) + "/root" + daemon.data() + "/filler";
}

}  // namespace shadercache::testing
