#pragma once

#include "test/support/checks.h"
#include "test/support/engine.h"
#include "test/support/ports.h"
#include "test/support/programs.h"
#include "test/support/shaders.h"

namespace shadercache::testing {

/// A daemon without a device, at an address that outlasts it.
class EngineTest : public ::testing::Test {
 protected:
  Words Flags(const Words& more = {"--device", "none"}) const {
    Words flags = {"--listen", address_};
    flags.insert(flags.end(), more.begin(), more.end());
    return flags;
  }
  /// It syncs only when it is told to.
  shc_client_desc WithLocalCache() const {
    shc_client_desc desc = ClientDesc(address_, local_.c_str());
    desc.sync_interval_ms = UINT32_MAX;
    return desc;
  }
  void Signal(int signal) const {
    const pid_t pid = daemon_.process().pid();
    signal == SIGSTOP ? Freeze(pid) : SendSignal(pid, signal);
  }

  TempDir folder_;
  const std::string address_ = UnusedAddress(folder_ / "socket");
  const std::string local_ = folder_ / "local caché";
  Daemon daemon_{Flags()};
  const std::string shader_ = NumberedShader(0);
  const shc_request request_ = RequestFor(shader_);
};

}  // namespace shadercache::testing
