#include "test/server/fakes/fake_driver.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "proto/identity/checksum.h"
#include "proto/pipeline_descriptions.h"

namespace shadercache::testing {
namespace {

constexpr size_t kCacheHeaderBytes = 32;

std::string HeaderOf(const v1::VulkanDriver& driver) {
  const std::array<uint32_t, 4> words = {kCacheHeaderBytes, 1, driver.vendor_id(),
                                         driver.device_id()};
  return std::string(reinterpret_cast<const char*>(words.data()), sizeof(words)) +
         driver.pipeline_cache_uuid();
}

}  // namespace

PipelineFarm::Options FakeDriver::FarmOf(const std::vector<std::string>& targets) {
  PipelineFarm::Options options;
  for (const std::string& name : targets) options.targets.push_back({name});
  options.catalog.now = [this] { return now.load(); };
  options.start_builder = [this](const Target& target, const std::atomic<bool>&,
                                 bool) -> CallBuilder {
    return [this, builder = std::make_shared<Builder>(Builder{target.name, DriverOf(target.name)})](
               const internal::BuilderRequest& request) { return Answer(*builder, request); };
  };
  return options;
}

v1::VulkanDriver FakeDriver::DriverOf(const std::string& target) const {
  v1::VulkanDriver driver;
  driver.set_vendor_id(1);
  driver.set_device_id(static_cast<uint32_t>(Xxh3(target)));
  driver.set_driver_version(version);
  driver.set_pipeline_cache_uuid(std::string(16, static_cast<char>(version)));
  return driver;
}

std::vector<std::string> FakeDriver::Attempts(const std::string& target) const {
  const MutexLock lock(mutex_);
  return attempts_.contains(target) ? attempts_.at(target) : std::vector<std::string>();
}

std::multiset<std::string> FakeDriver::TextsIn(const std::string& cache) {
  return absl::StrSplit(cache.substr(kCacheHeaderBytes), '\n', absl::SkipEmpty());
}

absl::StatusOr<internal::BuilderReply> FakeDriver::Answer(Builder& builder,
                                                          const internal::BuilderRequest& request) {
  if (builder.is_poisoned) return absl::AbortedError("the driver crashed later");
  internal::BuilderReply reply;
  reply.set_device("GPU of " + builder.target);
  *reply.mutable_driver() = builder.driver;
  if (request.has_start()) builder.cache.clear();
  if (request.has_merge()) builder.cache.merge(TextsIn(request.merge()));
  if (request.has_build()) {
    const std::string& text = request.build().pipeline().objects().rbegin()->content();
    const MutexLock lock(mutex_);
    if (kills > 0) {
      --kills;
      return absl::UnavailableError("the driver was killed");
    }
    attempts_[builder.target].push_back(text);
    if (text.starts_with("crash")) return absl::AbortedError("the driver crashed");
    if (text.starts_with("hang")) return absl::DeadlineExceededError("the driver hung");
    builder.is_poisoned = text.starts_with("poison");
    if (text.starts_with("invalid")) {
      reply.mutable_error()->set_code(static_cast<int>(absl::StatusCode::kInvalidArgument));
      reply.mutable_error()->set_message("it is invalid");
    } else {
      builder.cache.insert(request.build().modules(0) == "module" ? text : text + " swapped");
    }
  }
  const std::string data = HeaderOf(builder.driver) + absl::StrJoin(builder.cache, "\n");
  reply.set_cache_bytes(data.size());
  if (request.has_take()) reply.set_chunk(data.substr(request.take()));
  return reply;
}

v1::RecordPipelinesRequest RecordingOf(const std::vector<std::string>& texts,
                                       const v1::DeviceSetup& setup) {
  v1::RecordPipelinesRequest request;
  request.mutable_application()->set_name("game");
  *request.mutable_setup() = setup;
  request.add_modules("module");
  for (const std::string& text : texts) {
    v1::RecordedPipeline& pipeline = *request.add_pipelines();
    v1::PipelineObject& module = *pipeline.add_objects();
    module.set_kind(v1::PipelineObject::KIND_SHADER_MODULE);
    module.set_content(Digest::Of("module").bytes());
    v1::PipelineObject& compute = *pipeline.add_objects();
    compute.set_kind(v1::PipelineObject::KIND_COMPUTE_PIPELINE);
    compute.set_name(Xxh3(text));
    compute.set_content(text);
    pipeline.set_id(PipelineId(setup, pipeline).bytes());
  }
  return request;
}

}  // namespace shadercache::testing
