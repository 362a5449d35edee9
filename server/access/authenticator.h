#pragma once

#include <atomic>

#include "base/periodic_task.h"
#include "server/access/access_file.h"
#include "server/common/log.h"

namespace shadercache {

/// What a caller shows, over gRPC or HTTP. Either may be empty.
struct Credentials {
  /// The header: "Bearer TOKEN", or as a browser sends it, Basic with the token for a password.
  std::string authorization;
  /// The common name of a client certificate that TLS has verified.
  std::string certificate;
};

/// Decides who callers are, by an access file that it keeps reading. Thread-safe.
class Authenticator {
 public:
  /// With no path, everybody may do everything.
  static absl::StatusOr<std::unique_ptr<Authenticator>> Open(const std::string& path);

  bool is_open_to_all() const { return path_.empty(); }
  /// Returns Unauthenticated for a stranger. A token, if there is one, counts alone.
  absl::StatusOr<std::shared_ptr<const Grant>> Identify(const Credentials& credentials) const;

  /// Counts a refusal, and logs at most one a second. Any other status is passed over.
  void NoteRefusal(const absl::Status& status, const std::string& peer);
  uint64_t refusals() const { return refusals_; }
  /// Why the file is not in force as it stands. Empty if it is.
  std::string error() const;

 private:
  explicit Authenticator(std::string path) : path_(std::move(path)) {}

  absl::Status Reload();

  const std::string path_;
  const std::shared_ptr<const Grant> everything_ =
      std::make_shared<const Grant>(Grant{.roles = ~0ULL});
  std::optional<std::string> text_in_force_;
  std::atomic<uint64_t> refusals_ = 0;
  OnceASecond refusal_line_;

  mutable std::mutex mutex_;
  AccessList list_;
  std::string error_;
  PeriodicTask loop_;
};

}  // namespace shadercache
