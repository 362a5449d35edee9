#include "test/server/fakes/test_daemon.h"

#include <absl/strings/escaping.h>
#include <google/protobuf/text_format.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include "server/admin/purge_everywhere.h"
#include "server/common/log.h"
#include "server/fleet/fleet.h"
#include "server/rpc/response_writer.h"
#include "test/support/noise.h"

namespace shadercache::testing {

template <typename Message>
Message FromText(const std::string& text) {
  Message message;
  if (!google::protobuf::TextFormat::ParseFromString(text, &message))
    throw std::runtime_error("cannot parse " + text);
  return message;
}
template internal::Directive FromText(const std::string&);
template internal::Entry FromText(const std::string&);
template internal::PurgeRule FromText(const std::string&);
template v1::DriverCacheName FromText(const std::string&);
template v1::JobSpec FromText(const std::string&);

std::vector<std::string> NumberedTexts(int first, int count, size_t padding) {
  std::vector<std::string> shaders;
  for (int i = first; i < first + count; ++i)
    shaders.push_back(absl::StrCat("shader ", i, padding == 0 ? "" : " ",
                                   absl::BytesToHexString(Noise(i, padding))));
  return shaders;
}

v1::Batch BatchOf(const std::string& shader, const Asking& how) {
  v1::Batch batch;
  batch.set_verify(how.verify);
  batch.set_toolchain(how.toolchain);
  batch.set_include_reports(true);
  if (!how.define.empty()) batch.mutable_options()->mutable_front_end()->add_defines(how.define);
  v1::Item& item = *batch.add_items();
  *item.mutable_input()->mutable_digest() = DigestProtoOf(shader);
  if (how.sends_input) item.mutable_input()->set_data(shader);
  item.set_name(how.name);
  item.set_project(how.project);
  item.set_traffic(how.is_farm ? v1::TRAFFIC_FARM : v1::TRAFFIC_ENGINE);
  return batch;
}

class PendingReply::Sink final : public AnswerSink {
 public:
  void Deliver(uint32_t /*index*/, Answer answer) override { promise.set_value(std::move(answer)); }

  std::promise<Answer> promise;
  std::future<Answer> future = promise.get_future();
};

PendingReply::PendingReply(Core& core, const std::string& shader, const Asking& how)
    : core_(&core), batch_(BatchOf(shader, how)), sink_(std::make_shared<Sink>()) {
  const absl::StatusOr<BatchReader> reader = BatchReader::Open(core.tools, batch_);
  if (!reader.ok()) {
    sink_->Deliver(0, {reader.status()});
    return;
  }
  core.dispatcher.Submit({reader->Read(batch_.items(0)).value(), how.name, how.project,
                          how.sends_input ? std::make_shared<const std::string>(shader) : nullptr},
                         sink_, 0);
}

bool PendingReply::is_ready() const {
  return sink_->future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

// It goes through the encoding of a real answer.
Reply PendingReply::Get() {
  if (sink_->future.wait_for(std::chrono::minutes(1)) != std::future_status::ready)
    throw std::runtime_error("no answer came");
  const Answer answer = sink_->future.get();
  ResponseWriter writer(batch_, 0, 0, core_->tools.device->may_have_device());
  writer.Add(0, answer);
  grpc::ByteBuffer bytes = writer.Finish();
  v1::LookupResponse response;
  EXPECT_TRUE(grpc::SerializationTraits<v1::LookupResponse>::Deserialize(&bytes, &response).ok());

  const v1::Result& result = response.results(0);
  if (result.has_error()) return {FromProto(result.error())};
  Reply reply{absl::OkStatus(), result.shader(), result.shader().artifact().data(),
              answer.hit_in ? kTierNames.at(static_cast<size_t>(*answer.hit_in))
                            : Name(answer.miss_reason().cause())};
  const Digest digest = NameOf(reply.shader.artifact().digest());
  if (!reply.shader.artifact().has_data() && core_->policy.MayDownload(digest))
    reply.code = *core_->local->FindBlob(digest);
  EXPECT_EQ(Digest::Of(reply.code), digest);
  return reply;
}

void TestDaemon::Start() {
  SetUpLog(LogFormat::kText,
           std::getenv("SHADERCACHE_TEST_LOG") != nullptr ? LogLevel::kInfo : LogLevel::kError);
  Core::Options settings{
      .scheduling = {.workers = options.workers,
                     .max_queued = options.max_queued,
                     .idle_after = std::chrono::hours(options.retries_provisional ? 0 : 1),
                     .make_worker = [this](int /*niceness*/) { return compiler.MakeWorker(); }},
      .max_disk_bytes = options.max_bytes,
      .max_driver_cache = options.max_driver_cache,
      .max_projects = 10,
      .remote = options.remote.value_or(Core::Remote())};
  auto cache =
      EntryCache::Open({.directory = data(), .max_bytes = options.max_bytes, .env = options.env},
                       options.memory_bytes)
          .value();
  if (options.bucket == nullptr) {
    EXPECT_THAT(FleetLog::Leave(cache->data().journal()), IsOk());
  } else {
    settings.remote.make_cache = [this](EntryCache& local, const ServingPolicy& policy) {
      return std::make_unique<Fleet>(
          options.bucket->Connect(link),
          Fleet::Options{.bucket_name = "s3://test",
                         .lines_per_checkpoint = options.lines_per_checkpoint,
                         .threads = 4},
          local, policy);
    };
  }
  settings.pipelines = options.pipelines;
  core_ = std::make_unique<Core>(FakeCompiler::Tools(options.device, options.tools_version),
                                 std::move(cache), Authenticator::Open("").value(), settings);
  if (!options.checks_in_background) core_->background_checks.Stop();
}

ShaderRequest TestDaemon::RequestFor(const std::string& shader, const Asking& how) const {
  const v1::Batch batch = BatchOf(shader, how);
  return BatchReader::Open(core_->tools, batch)->Read(batch.items(0)).value();
}

bool TestDaemon::Has(const std::string& shader, const Asking& how) const {
  return core_->policy.Decide(core_->cache.Peek(RequestFor(shader, how)), how.verify).is_final();
}

absl::StatusOr<v1::PurgeCounts> TestDaemon::Purge(const std::string& filters,
                                                  const std::vector<Digest>& keys,
                                                  const Grant& grant) const {
  auto request = FromText<v1::PurgeRequest>(filters);
  for (const Digest& key : keys) request.add_keys(key.bytes());
  return PurgeEverywhere(grant, core_->cache, request, [](const v1::PurgeCounts&) { return true; });
}

v1::Job TestDaemon::StartJob(const std::vector<std::string>& shaders,
                             const std::string& spec) const {
  v1::Job job = core_->intake.Start(FromText<v1::JobSpec>(spec), /*afresh=*/true).value();
  if (job.state() == v1::JOB_STATE_OPEN) {
    v1::AddToJobRequest request;
    request.set_number(job.number());
    for (const std::string& shader : shaders)
      *request.add_items() =
          BatchOf(shader, {.name = shader.substr(0, 40), .sends_input = false}).items(0);
    const v1::AddToJobResponse first = core_->intake.Add(request).value();
    for (const uint32_t index : first.inputs_wanted())
      request.mutable_items(index)->mutable_input()->set_data(shaders[index]);
    if (!first.inputs_wanted().empty()) {
      EXPECT_THAT(core_->intake.Add(request), IsOk());
    }
    job = core_->jobs.Seal(job.number(), "").value();
  }
  core_->job_runner.Wake();
  return job;
}

v1::Job TestDaemon::AwaitJob(uint64_t number) const {
  Await("the job", [&] { return !IsUnfinished(core_->jobs.Get(number).value()); });
  return core_->jobs.Get(number).value();
}

void TestDaemon::RunChecks(const Digest& key) {
  const ResolvedEntry found = core_->local->Peek(key);
  ASSERT_TRUE(found);
  EXPECT_THAT(core_->checker.RunPendingChecks(found.target->key(), *compiler.MakeWorker()), IsOk());
}

Reply TestDaemon::Ban(const std::string& shader, const Asking& how) {
  Asking unchecked = how;
  unchecked.verify = kOff;
  Reply wrong = Ask(shader, unchecked);
  RunChecks(Ask(shader, how).key());
  EXPECT_TRUE(core_->data.revocations().IsBanned(Digest::Of(wrong.code)));
  return wrong;
}

std::vector<v1::Invalidation> TestDaemon::Log(uint64_t after) const {
  const v1::ListInvalidationsResponse page = core_->data.revocations().Read(after);
  return {page.invalidations().begin(), page.invalidations().end()};
}

void TestDaemon::Sync() const {
  auto& fleet = dynamic_cast<Fleet&>(*core_->remote);
  fleet.SyncAndNotify();
  const std::vector<Digest> marked =
      core_->data.store().view().ListMarked(Mark::kNeedsUpload, std::nullopt, SIZE_MAX).value();
  for (const Digest& key : marked) fleet.entries().Upload(key).IgnoreError();
}

}  // namespace shadercache::testing
