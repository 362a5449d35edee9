#pragma once

#include <memory>
#include <vector>

#include <absl/status/statusor.h>

#include "base/mutex.h"
#include "server/fleet/link_state.h"

struct redisContext;

namespace shadercache {

/// One connection to Valkey or Redis. Thread-safe.
class Valkey {
 public:
  struct Address {
    std::string host;
    int port = 0;
    /// Both may be empty.
    std::string user;
    std::string password;
  };

  /// Nil is empty in all three.
  struct Reply {
    std::string text;
    int64_t number = 0;
    std::vector<Reply> parts;

    /// Nil past the end.
    const Reply& operator[](size_t index) const;
  };

  explicit Valkey(Address address);

  /// Connects unless it is. Only this waits for a server that is away.
  void Connect();
  const LinkState& link() const { return link_; }
  /// Counts connections. What was stored over an earlier one may be gone.
  uint64_t generation() const { return generation_; }

  /// Returns FailedPrecondition if a consumer group is absent, or is there already. Any
  /// other failure is Unavailable, and ends the connection.
  absl::StatusOr<Reply> Run(const std::vector<std::string>& command);

 private:
  using Context = std::unique_ptr<redisContext, void (*)(redisContext*)>;

  absl::StatusOr<Context> Open() const;

  const Address address_;
  LinkState link_;
  std::atomic<uint64_t> generation_ = 0;
  Mutex mutex_;
  Context context_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shadercache
