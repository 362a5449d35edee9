#pragma once

#include <atomic>

#include "base/periodic_task.h"
#include "server/access/access_file.h"
#include "server/common/log.h"

namespace shadercache {

/// What a caller presents over gRPC or HTTP. Either field may be empty.
struct CallerCredentials {
  /// The header: "Bearer TOKEN", or as a browser sends it, Basic with the token for a password.
  std::string authorization;
  /// The common name of a client certificate that TLS has verified.
  std::string certificate;
};

/// Identifies callers by an access file, which it reloads as the file changes. Thread-safe.
class Authenticator {
 public:
  /// With no path, everybody may do everything.
  static absl::StatusOr<std::unique_ptr<Authenticator>> Open(const std::string& path);

  bool is_open_to_all() const { return path_.empty(); }
  /// Returns Unauthenticated for an unknown caller. Beside a token, a certificate is ignored.
  absl::StatusOr<std::shared_ptr<const Grant>> Identify(const CallerCredentials& credentials) const;

  /// Reads the file now. If it has an error, the last valid version stays in force.
  absl::Status Reload();

  /// Counts a refusal, and logs at most one a second. Ignores any other status.
  void NoteRefusal(const absl::Status& status, const std::string& peer);
  uint64_t refusals() const { return refusals_; }
  /// The error of the latest reload, or an empty string.
  std::string error() const;

 private:
  explicit Authenticator(std::string path) : path_(std::move(path)) {}

  absl::Status Load() ABSL_EXCLUSIVE_LOCKS_REQUIRED(reload_mutex_);

  const std::string path_;
  const std::shared_ptr<const Grant> everything_ =
      std::make_shared<const Grant>(Grant{.roles = ~0ULL});
  std::atomic<uint64_t> refusals_ = 0;
  OnceASecond refusal_line_;

  // Reloads have a mutex of their own, so that no call waits for the disk.
  Mutex reload_mutex_;
  std::optional<std::string> loaded_text_ ABSL_GUARDED_BY(reload_mutex_);
  mutable Mutex mutex_;
  AccessList list_ ABSL_GUARDED_BY(mutex_);
  std::string error_ ABSL_GUARDED_BY(mutex_);
  PeriodicTask reloader_;
};

}  // namespace shadercache
