#pragma once

#include <fstream>

#include "test/support/checks.h"
#include "test/support/programs.h"
#include "test/support/shaders.h"

namespace shadercache::testing {

/// A launcher that gives a daemon's store a disk of 8 MiB, which it alone has mounted.
inline const Words kOnASmallDisk = {"unshare", "-Urm", "sh", "-ec",
                                    R"(mount -t tmpfs -o size=8m disk "$2"; exec "$0" "$@")"};

/// A file on that disk.
inline std::string FillerOf(const Daemon& daemon) {
  return "/proc/" + std::to_string(daemon.process().pid()) + "/root" + daemon.data() + "/filler";
}

inline void FillDisk(const Daemon& daemon) {
  std::ofstream(FillerOf(daemon)) << std::string(8 << 20, 'x');
  // These use up the last page of the write-ahead log.
  const TempDir folder;
  daemon.Run({"compile", WriteNumberedShaders(folder / "in", 0, 20), "-o", folder / "out",
              "--verify", "off"});
  ASSERT_THAT(daemon.process().err(), HasSubstr("No space left"));
}

}  // namespace shadercache::testing
