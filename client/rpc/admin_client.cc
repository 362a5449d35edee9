#include "client/rpc/admin_client.h"

#include <algorithm>

#include "client/rpc/cache_calls.h"
#include "client/rpc/retry.h"
#include "proto/conversions.h"
#include "proto/identity/input_kind.h"
#include "proto/size_limits.h"
#include "proto/valid_utf8.h"

namespace shadercache {
namespace {

constexpr Method<v1::ListRequest, v1::ListPage> kList{"/shadercache.v1.Admin/List"};
constexpr Method<v1::VerifyRequest, v1::VerifyResponse> kVerify{
    "/shadercache.v1.ShaderCache/Verify"};
constexpr Method<v1::IdentifyRequest, v1::Identity> kIdentify{"/shadercache.v1.Admin/Identify"};
constexpr Method<v1::BackUpRequest, v1::FilePart> kBackUp{"/shadercache.v1.Admin/BackUp"};
constexpr Method<v1::GetStatsRequest, v1::Stats> kGetStats{"/shadercache.v1.Admin/GetStats"};
constexpr Method<v1::ExplainRequest, v1::Explanation> kExplain{"/shadercache.v1.Admin/Explain"};
constexpr Method<v1::ReproduceRequest, v1::FilePart> kReproduce{"/shadercache.v1.Admin/Reproduce"};
constexpr Method<v1::CheckPackRequest, v1::PackProblem> kCheckPack{
    "/shadercache.v1.Admin/CheckPack"};
constexpr Method<v1::ReverifyRequest, v1::Reverification> kReverify{
    "/shadercache.v1.Admin/Reverify"};
constexpr Method<v1::SelfTestRequest, v1::SelfTestRow> kSelfTest{"/shadercache.v1.Admin/SelfTest"};
constexpr Method<v1::ShutdownRequest, v1::ShutdownResponse> kShutdown{
    "/shadercache.v1.Admin/Shutdown"};
constexpr Method<v1::PurgeRequest, v1::PurgeCounts> kPurge{"/shadercache.v1.Upkeep/Purge"};
constexpr Method<v1::ListPinsRequest, v1::ListPinsResponse> kListPins{
    "/shadercache.v1.Upkeep/ListPins"};
constexpr Method<v1::UnpinRequest, v1::Pin> kUnpin{"/shadercache.v1.Upkeep/Unpin"};

}  // namespace

const Connection& AdminClient::AwaitConnection() const {
  // The call itself needs some time, even if only to report why it fails.
  constexpr std::chrono::milliseconds kReservedForCall(250);
  CallLimits waiting = limits_;
  waiting.deadline =
      std::max(SplitDeadline(limits_.deadline, 2), limits_.deadline - kReservedForCall);
  RetryWhileUnavailable(connection_, waiting, [&] {
    return connection_.Connect(waiting.deadline);
  }).IgnoreError();
  return connection_;
}

absl::StatusOr<v1::VerifyResponse> AdminClient::Verify(const std::string& reference,
                                                       const std::string& candidate,
                                                       bool ignore_interface,
                                                       const RequestSettings& settings) const {
  const Connection& connection = AwaitConnection();
  v1::VerifyRequest request;
  request.set_ignore_interface(ignore_interface);
  request.set_toolchain(settings.toolchain);
  *request.mutable_front_end() = ToProto(settings.options).front_end();
  for (const auto& [bytes, blob] : {std::pair(&reference, request.mutable_reference()),
                                    std::pair(&candidate, request.mutable_candidate())}) {
    *blob->mutable_digest() = DigestProtoOf(*bytes);
    RETURN_IF_ERROR(AttachOrUpload(connection, *bytes, *blob, limits_));
  }
  return connection.Ask(kVerify, request, limits_);
}

absl::StatusOr<v1::ListInvalidationsResponse> AdminClient::Invalidations() const {
  const Connection::Lease channels = AwaitConnection().Borrow();
  LogReader reader(*channels, /*after=*/0, limits_.deadline);
  reader.Run(*channels);
  return std::move(reader.log);
}

absl::StatusOr<bool> AdminClient::HasArtifact(std::string_view bytes) const {
  v1::Blob blob;
  *blob.mutable_digest() = DigestProtoOf(bytes);
  const Connection::Lease channels = AwaitConnection().Borrow();
  const std::unique_ptr<Rpc> download = StartDownload(*channels, blob, limits_.deadline);
  download->Run(*channels);
  const absl::Status& found = download->status();
  if (!absl::IsNotFound(found)) RETURN_IF_ERROR(found);
  return found.ok();
}

absl::StatusOr<v1::Identity> AdminClient::Identify() const {
  return AwaitConnection().Ask(kIdentify, {}, limits_);
}

absl::StatusOr<v1::Stats> AdminClient::Stats() const {
  return AwaitConnection().Ask(kGetStats, {}, limits_);
}

absl::StatusOr<v1::Explanation> AdminClient::Explain(const std::string& input,
                                                     const std::string& name,
                                                     const RequestSettings& settings) const {
  v1::ExplainRequest request;
  v1::Batch& batch = *request.mutable_batch();
  *batch.mutable_options() = ToProto(settings.options);
  batch.set_toolchain(settings.toolchain);
  batch.set_verify(settings.verify);
  v1::Item& item = *batch.add_items();
  *item.mutable_input()->mutable_digest() = DigestProtoOf(input);
  item.set_name(ShortName(name));
  item.set_project(ValidUtf8(settings.project));
  // The daemon can then tell which of its files has changed. Without the role to upload, it cannot.
  if (KindOf(input) == InputKind::kCommand)
    AttachOrUpload(AwaitConnection(), input, *item.mutable_input(), limits_).IgnoreError();
  return AwaitConnection().Ask(kExplain, request, limits_);
}

absl::StatusOr<v1::Explanation> AdminClient::Explain(const Digest& key) const {
  v1::ExplainRequest request;
  request.set_key(key.bytes());
  return AwaitConnection().Ask(kExplain, request, limits_);
}

absl::StatusOr<std::map<std::string, std::string>> AdminClient::Reproduce(const Digest& key) const {
  v1::ReproduceRequest request;
  request.set_key(key.bytes());
  std::map<std::string, std::string> files;
  const auto take = [&](const v1::FilePart& part) {
    files[part.name()] += part.chunk();
    return true;
  };
  RETURN_IF_ERROR(AwaitConnection().Stream(kReproduce, request, limits_, take));
  return files;
}

absl::StatusOr<std::map<uint32_t, std::string>> AdminClient::CheckPack(
    v1::CheckPackRequest request, std::span<const v1::PackedShader> shaders) const {
  std::map<uint32_t, std::string> reasons;
  for (size_t first = 0; first < shaders.size(); first += kMaxPackedShaders) {
    const auto some = shaders.subspan(first, std::min(kMaxPackedShaders, shaders.size() - first));
    request.clear_shaders();
    request.mutable_shaders()->Add(some.begin(), some.end());
    const auto take = [&](const v1::PackProblem& shader) {
      reasons[first + shader.index()] = shader.reason();
      return true;
    };
    RETURN_IF_ERROR(AwaitConnection().Stream(kCheckPack, request, limits_, take));
  }
  return reasons;
}

absl::Status AdminClient::List(const v1::ListRequest& request,
                               const std::function<void(v1::ListPage&)>& take) const {
  return AwaitConnection().Stream(kList, request, limits_, [&](v1::ListPage& page) {
    take(page);
    return true;
  });
}

absl::StatusOr<v1::Reverification> AdminClient::Reverify() const {
  return AwaitConnection().Ask(kReverify, {}, limits_);
}

absl::Status AdminClient::SelfTest(
    const std::string& toolchain, const std::function<void(const v1::SelfTestRow&)>& on_row) const {
  v1::SelfTestRequest request;
  request.set_toolchain(toolchain);
  const auto take = [&](const v1::SelfTestRow& row) {
    on_row(row);
    return true;
  };
  return AwaitConnection().Stream(kSelfTest, request, limits_, take);
}

absl::StatusOr<v1::PurgeCounts> AdminClient::Purge(const v1::PurgeRequest& request) const {
  v1::PurgeCounts latest;
  RETURN_IF_ERROR(
      AwaitConnection().Stream(kPurge, request, limits_, [&](const v1::PurgeCounts& counts) {
        latest = counts;
        return true;
      }));
  return latest;
}

absl::StatusOr<v1::ListPinsResponse> AdminClient::Pins() const {
  return AwaitConnection().Ask(kListPins, {}, limits_);
}

absl::StatusOr<v1::Pin> AdminClient::Unpin(const std::string& project,
                                           const std::string& name) const {
  v1::UnpinRequest request;
  request.set_project(project);
  request.set_name(name);
  return AwaitConnection().Ask(kUnpin, request, limits_);
}

absl::Status AdminClient::BackUp(
    const std::function<absl::Status(const v1::FilePart&)>& take) const {
  absl::Status taken;
  const absl::Status streamed = AwaitConnection().Stream(
      kBackUp, {}, limits_, [&](const v1::FilePart& part) { return (taken = take(part)).ok(); });
  return taken.ok() ? streamed : taken;
}

absl::Status AdminClient::Shutdown() const {
  return AwaitConnection().Ask(kShutdown, {}, limits_).status();
}

}  // namespace shadercache
