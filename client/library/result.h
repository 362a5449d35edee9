#pragma once

#include <bit>
#include <memory>
#include <string>

#include <absl/status/status.h>

#include "shadercache/shadercache.h"
#include "shadercache/v1/shader.pb.h"
#include "storage/local/cache.h"

namespace shadercache::library {

/// In the flags of a failure: no connection to a daemon could be made. It is for the command, and
/// no part of the API.
inline constexpr uint64_t kResultUnreachable = uint64_t{1} << 63;

/// A `shc_result` that owns the memory that it points to. Copies share that memory.
struct Result : shc_result {
  /// Makes a result with no data and empty texts.
  explicit Result(shc_status status = SHC_OK, const char* constant_message = "");

  static Result OfFailure(const absl::Status& failure);
  static Result OfBytes(std::string bytes, shc_origin origin);
  static Result OfShader(std::shared_ptr<const v1::Shader> shader, shc_origin origin);

  /// Convert a shader to and from a value of the local cache. `Decode` fills in a new result, and
  /// returns false for a malformed value.
  std::string Encode() const;
  bool Decode(local::Cache::Hit hit);
  /// Returns an empty view for a malformed value.
  static std::string_view CodeIn(std::string_view value);

  std::shared_ptr<const void> owner;
};

/// Converts a failure of the daemon or of the connection.
shc_status StatusOf(const absl::Status& status);

inline Digest FromC(const shc_digest& digest) { return std::bit_cast<Digest>(digest); }
inline shc_digest ToC(const Digest& digest) { return std::bit_cast<shc_digest>(digest); }

}  // namespace shadercache::library
