#include "client/library/client.h"

#include "base/environment.h"
#include "client/library/sized.h"
#include "client/net/log.h"
#include "client/rpc/retry.h"
#include "storage/local/shared_cap.h"

namespace shadercache::library {
namespace {

using std::chrono::milliseconds;

constexpr char kNone[] = "none";
constexpr char kDefaultServer[] = "127.0.0.1:7470";
constexpr milliseconds kDefaultSyncInterval(5000);
constexpr uint64_t kDefaultBytesOfParts = uint64_t{4} << 30;
constexpr milliseconds kLastSyncTimeout(200);

// Returns `given`, or else the environment variable, or else an empty string.
std::string Setting(const char* given, const char* variable) {
  return *OrEmpty(given) != '\0' ? given : Variable(variable);
}

absl::StatusOr<std::shared_ptr<const pack::Reader>> OpenPack(const std::string& path) {
  auto opened = pack::Reader::Open(platform::PathFromUtf8(path));
  if (opened.index() == 0) return std::get<0>(std::move(opened));
  const pack::OpenError error = std::get<1>(opened);
  const std::string message = path + ": " + Describe(error);
  if (error == pack::OpenError::kNewerVersion) return absl::UnimplementedError(message);
  return error == pack::OpenError::kUnreadable ? absl::NotFoundError(message)
                                               : absl::DataLossError(message);
}

// Empty if there is to be none.
std::filesystem::path FolderOfLocalCache(const shc_client_desc& desc) {
  const std::string given = Setting(desc.local_cache, "SHADERCACHE_LOCAL_CACHE");
  if (given == kNone) return {};
  // The engine may change its working folder later.
  return platform::Absolute(given.empty() ? platform::CacheDirectory() / "client"
                                          : platform::PathFromUtf8(given));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Client>> Client::Make(const shc_client_desc& desc) {
  if (const uint64_t cap = desc.local_cache_bytes;
      cap != 0 && (cap < local::Cache::kMinBytes || cap > local::Cache::kMaxBytes)) {
    return absl::InvalidArgumentError("local_cache_bytes must be from 64 KiB to 64 GiB");
  }
  if (desc.pack_count > 0 && desc.packs == nullptr)
    return absl::InvalidArgumentError("the list of packs is NULL");
  KeepCodeLoaded();
  std::unique_ptr<Client> client(new Client);
  Tiers& tiers = client->tiers_;
  for (size_t i = 0; i < desc.pack_count; ++i) {
    ASSIGN_OR_RETURN(tiers.packs.emplace_back(), OpenPack(OrEmpty(desc.packs[i])));
  }
  if (desc.patience_ms != 0) client->limits_.retry_timeout = milliseconds(desc.patience_ms);
  client->limits_.reconnect_timeout = milliseconds(desc.reconnect_ms);

  std::string server = Setting(desc.server, "SHADERCACHE_SERVER");
  if (server == kNone) return client;
  if (server.empty()) server = kDefaultServer;
  RETURN_IF_ERROR(CheckAddresses(server));
  ASSIGN_OR_RETURN(const Credentials credentials,
                   Credentials::Load({.token = OrEmpty(desc.token),
                                      .tls_ca = OrEmpty(desc.tls_ca),
                                      .tls_cert = OrEmpty(desc.tls_cert),
                                      .tls_key = OrEmpty(desc.tls_key)}));
  tiers.daemon = std::make_unique<Connection>(server, credentials, client->limits_.retry_timeout);
  if (const std::filesystem::path folder = FolderOfLocalCache(desc); !folder.empty()) {
    const auto warn = [name = platform::Utf8Of(folder)](const std::string& cause) {
      Log(LogLevel::kWarning, "the local cache in " + name + " cannot be used: " + cause);
    };
    tiers.local = std::make_unique<local::Cache>(local::FolderOfServer(folder, server),
                                                 desc.local_cache_bytes, warn);
    if (!platform::IsOnNetworkDrive(folder))
      client->place_of_parts_ = {
          folder / "pipelines",
          desc.local_cache_bytes != 0 ? desc.local_cache_bytes : kDefaultBytesOfParts, server};
  }
  client->fetcher_ = std::make_unique<Fetcher>(
      tiers, client->limits_,
      desc.sync_interval_ms == 0 ? kDefaultSyncInterval : milliseconds(desc.sync_interval_ms));
  return client;
}

bool Client::Close() {
  if (fetcher_ != nullptr && !fetcher_->Close()) return false;
  // Otherwise a short-lived program would never report a hit, or learn of a withdrawal.
  tiers_.Sync(Now() + kLastSyncTimeout).IgnoreError();
  return true;
}

CallLimits Client::LimitsFor(uint32_t timeout_ms) const {
  CallLimits limits = limits_;
  if (timeout_ms != SHC_FOREVER) limits.deadline = Now() + milliseconds(timeout_ms);
  return limits;
}

absl::StatusOr<const Connection*> Client::daemon() const {
  if (tiers_.daemon == nullptr) return absl::UnavailableError("the client has no server");
  return tiers_.daemon.get();
}

bool Client::AnswerLocally(const Profile& profile, const shc_request& request, uint32_t timeout_ms,
                           RequestedShader& source, Result& result) const {
  const auto fail = [&](shc_status status, const char* message) {
    result.status = status;
    result.message = message;
    result.stand_in = StandInOf(profile, source);
    return true;
  };
  if (request.code == nullptr && request.code_size != 0)
    return fail(SHC_INVALID_ARGUMENT, "the request has a code_size, and no code");
  if (request.code == nullptr && request.digest == nullptr) {
    if (request.name == nullptr)
      return fail(SHC_INVALID_ARGUMENT, "the request has no code, digest or name");
    // A pack's shader might lack a guard that the profile demands.
    if (!profile.encoded_options.empty() || !profile.can_use_packs())
      return fail(SHC_INVALID_ARGUMENT, "a request by name alone takes no profile with options");
    return tiers_.FindByName(request.name, result) || fail(SHC_NOT_FOUND, "no pack has that name");
  }
  if (request.code_size > kMaxBlobBytes)
    return fail(SHC_REFUSED, "the shader is over the limit of 64 MiB");
  if (request.code != nullptr)
    source.bytes.emplace(static_cast<const char*>(request.code), request.code_size);
  source.digest = request.digest != nullptr ? FromC(*request.digest) : Digest::Of(*source.bytes);
  if (tiers_.FindLocally(profile, source.digest, result)) return true;
  if (tiers_.daemon == nullptr)
    return fail(SHC_NOT_FOUND, "no pack has it, and the client has no server");
  if (timeout_ms == 0)
    return fail(SHC_TIMEOUT, "it is in no pack or local cache, and there was no time to ask");
  source.name = OrEmpty(request.name);
  return false;
}

Result Client::Get(const Profile& profile, const shc_request& request, uint32_t timeout_ms) const {
  Result answer;
  if (RequestedShader source; !AnswerLocally(profile, request, timeout_ms, source, answer)) {
    tiers_.Fetch(profile, {&source, 1}, LimitsFor(timeout_ms),
                 [&](size_t, Result result, bool) { answer = std::move(result); });
  }
  return answer;
}

absl::Status Client::GetMany(const Profile& profile, const shc_request* requests, size_t count,
                             uint32_t timeout_ms,
                             const std::function<void(size_t, Result)>& take) const {
  const CallLimits limits = LimitsFor(timeout_ms);
  std::vector<const shc_request*> checked(count);
  for (size_t i = 0; i < count; ++i) {
    ASSIGN_OR_RETURN(checked[i], CheckStruct(requests, "shc_request", i));
  }
  std::vector<RequestedShader> sources;
  std::vector<size_t> places;
  for (size_t i = 0; i < count; ++i) {
    RequestedShader source;
    if (Result here; AnswerLocally(profile, *checked[i], timeout_ms, source, here)) {
      take(i, std::move(here));
    } else {
      sources.push_back(source);
      places.push_back(i);
    }
  }
  if (sources.empty()) return absl::OkStatus();
  tiers_.Fetch(profile, sources, limits,
               [&](size_t i, Result result, bool) { take(places[i], std::move(result)); });
  return absl::OkStatus();
}

Result Client::TryGet(const Profile& profile, const shc_request& request, uint32_t timeout_ms,
                      shc_callback callback, void* user) const {
  Result answer;
  if (RequestedShader source; !AnswerLocally(profile, request, timeout_ms, source, answer))
    answer = fetcher_->Submit(profile, source,
                              {LimitsFor(timeout_ms).deadline, callback, user, request.group});
  return answer;
}

void Client::Cancel(const void* group) const {
  if (fetcher_ != nullptr) fetcher_->Cancel(group);
}

absl::Status Client::Flush(uint32_t timeout_ms) const {
  if (fetcher_ == nullptr || fetcher_->Flush(LimitsFor(timeout_ms).deadline))
    return absl::OkStatus();
  return absl::DeadlineExceededError("some fetches are still going on");
}

absl::Status Client::Sync(uint32_t timeout_ms) const {
  const CallLimits limits = LimitsFor(timeout_ms);
  if (tiers_.daemon == nullptr) return absl::OkStatus();
  fetcher_->ForgetAnswers();
  return RetryWhileUnavailable(*tiers_.daemon, limits,
                               [&] { return tiers_.Sync(limits.deadline); });
}

}  // namespace shadercache::library
