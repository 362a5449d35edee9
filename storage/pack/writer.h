#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "proto/identity/digest.h"

namespace shadercache::pack {

struct Shader {
  std::string name;
  Digest request_id;
  std::string bytes;
  bool is_proved = false;
};

/// A pack's bytes. Equal shaders are stored once. The same shaders in any order give the same
/// bytes; a compressed pack, only with the same version of zstd.
///
/// Returns InvalidArgument if a name is repeated or holds a zero byte, a request id comes with two
/// different shaders, or the pack would pass 16 GiB.
absl::StatusOr<std::string> Write(std::vector<Shader> shaders, const Digest& fingerprint,
                                  bool compress, uint16_t journal_loss_id = 0);

}  // namespace shadercache::pack
