#include "server/access/authenticator.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "base/files.h"
#include "base/status_macros.h"
#include "proto/valid_utf8.h"

namespace shadercache {
namespace {

// Polling sees changes that inotify misses: a new link, a mount, a network file system.
constexpr std::chrono::milliseconds kReloadInterval(250);

std::string TokenIn(const std::string& header) {
  const std::pair<absl::string_view, absl::string_view> words =
      absl::StrSplit(header, absl::MaxSplits(' ', 1));
  std::string token(absl::StripAsciiWhitespace(words.second));
  if (absl::EqualsIgnoreCase(words.first, "Bearer")) return token;
  std::string login;
  if (!absl::EqualsIgnoreCase(words.first, "Basic") || !absl::Base64Unescape(token, &login))
    return "";
  return std::string(absl::StripAsciiWhitespace(login.substr(login.find(':') + 1)));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Authenticator>> Authenticator::Open(const std::string& path) {
  std::unique_ptr<Authenticator> authenticator(new Authenticator(path));
  if (path.empty()) return authenticator;
  Authenticator& self = *authenticator;
  const MutexLock lock(self.reload_mutex_);
  RETURN_IF_ERROR(self.Load());
  self.reloader_.Start([&self] {
    self.Reload().IgnoreError();
    return kReloadInterval;
  });
  return authenticator;
}

absl::Status Authenticator::Reload() {
  const MutexLock reloading(reload_mutex_);
  absl::Status status = Load();
  const std::string error = ValidUtf8(std::string(status.message()));
  const MutexLock lock(mutex_);
  if (std::exchange(error_, error) != error && !error.empty())
    LogWarning("the access file is faulty, so its last sound version holds", {{"error", error}});
  return status;
}

absl::Status Authenticator::Load() {
  ASSIGN_OR_RETURN(std::string text, ReadWholeFile(path_));
  if (text == loaded_text_) return absl::OkStatus();
  ASSIGN_OR_RETURN(AccessList list, ParseAccessFile(text, path_));
  const bool lets_nobody_in = list.tokens.empty() && list.certificates.empty();
  Log(lets_nobody_in ? LogLevel::kWarning : LogLevel::kInfo, "read the access file",
      {{"tokens", list.tokens.size()}, {"certificates", list.certificates.size()}});
  loaded_text_ = std::move(text);
  const MutexLock lock(mutex_);
  list_ = std::move(list);
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Grant>> Authenticator::Identify(
    const CallerCredentials& credentials) const {
  if (is_open_to_all()) return everything_;
  const std::string token = TokenIn(credentials.authorization);
  const Digest hash = Digest::Of(token);
  const MutexLock lock(mutex_);
  if (!credentials.authorization.empty()) {
    if (const auto found = list_.tokens.find(hash); found != list_.tokens.end() && !token.empty())
      return found->second;
    return absl::UnauthenticatedError("the daemon does not know that token");
  }
  if (credentials.certificate.empty())
    return absl::UnauthenticatedError("the daemon needs a token or a client certificate");
  if (const auto found = list_.certificates.find(credentials.certificate);
      found != list_.certificates.end())
    return found->second;
  return absl::UnauthenticatedError("the daemon does not list a certificate named " +
                                    ShortName(credentials.certificate));
}

void Authenticator::NoteRefusal(const absl::Status& status, const std::string& peer) {
  if (!absl::IsUnauthenticated(status) && !absl::IsPermissionDenied(status)) return;
  const uint64_t count = ++refusals_;
  if (refusal_line_.IsDue())
    LogWarning("denied", {{"peer", peer}, {"reason", status.message()}, {"so_far", count}});
}

std::string Authenticator::error() const {
  const MutexLock lock(mutex_);
  return error_;
}

}  // namespace shadercache
