#include "server/pipelines/pipeline_farm.h"

#include <algorithm>

#include "base/status_macros.h"
#include "server/common/log.h"

namespace shadercache {
namespace {

using std::chrono::seconds;

// A driver may be upgraded while the daemon runs.
constexpr seconds kProbeInterval(600);
constexpr seconds kFailedProbeInterval(30);
constexpr seconds kPauseAfterTrouble(1);
// Then an idle builder ends.
constexpr seconds kBuilderPatience(20);
constexpr std::chrono::milliseconds kLongestAgeingInterval = std::chrono::hours(1);

}  // namespace

PipelineFarm::PipelineFarm(Options options, Services services)
    : options_(std::move(options)),
      services_(std::move(services)),
      catalog_(services_.store, options_.catalog),
      exchange_(catalog_, services_.store, services_.remote, [this] { StartThreadsOrWake(); }) {
  if (!catalog_.Applications().empty()) StartThreadsOrWake();
  ageing_.Start([this] {
    Age();
    return std::min<std::chrono::milliseconds>(
        kLongestAgeingInterval, std::chrono::milliseconds(options_.catalog.lifetime) / 8);
  });
}

void PipelineFarm::Stop() {
  MutexLock lock(mutex_);
  interrupted_ = true;
  std::vector<std::jthread> threads = std::exchange(threads_, {});
  changed_.notify_all();
  lock.Unlock();
  for (std::jthread& thread : threads) thread.request_stop();
  threads.clear();
  exchange_.Stop();
  ageing_.Stop();
}

void PipelineFarm::StartThreadsOrWake() {
  const MutexLock lock(mutex_);
  ++generation_;
  changed_.notify_all();
  while (!interrupted_ && !options_.targets.empty() && threads_.size() < options_.builders)
    threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
}

absl::StatusOr<v1::RecordPipelinesResponse> PipelineFarm::Record(
    const v1::RecordPipelinesRequest& request) {
  absl::StatusOr<v1::RecordPipelinesResponse> response = catalog_.Record(request);
  if (absl::IsFailedPrecondition(response.status()) && refusal_line_.IsDue())
    LogWarning("refused pipelines", {{"application", request.application().name()},
                                     {"error", response.status().message()}});
  if (response.ok() && response->ByteSizeLong() == 0 && !request.pipelines().empty()) {
    StartThreadsOrWake();
    exchange_.Wake();
  }
  return response;
}

std::vector<Target> PipelineFarm::Targets() const {
  std::vector<Target> targets;
  for (Target target : options_.targets) {
    if (target.name == Target::kOwnDevice) target.device = services_.device.Await().found_device;
    if (target.name != Target::kOwnDevice || !target.device.empty())
      targets.push_back(std::move(target));
  }
  return targets;
}

void PipelineFarm::Work(const std::stop_token& stop) {
  const BatchBuilder::SwapShaders swap = std::bind_front(services_.swap_shaders, stop);
  BatchBuilder builder(catalog_, options_.start_builder, swap, interrupted_);
  const std::vector<Target> targets = Targets();
  for (Clock::time_point worked_at; !interrupted_;) {
    MutexLock lock(mutex_);
    const uint64_t generation = generation_;
    lock.Unlock();
    // Each application and target gets a batch in turn, so that a large one holds up no other.
    bool has_worked = false;
    for (const v1::PipelineApplication& application : catalog_.Applications()) {
      for (const Target& target : targets)
        has_worked = (!interrupted_ && WorkOn(application, target, builder)) || has_worked;
    }
    if (has_worked) worked_at = Clock::now();
    if (Clock::now() > worked_at + kBuilderPatience) builder.Rest();
    lock.Lock();
    if (!has_worked && generation == generation_ && !interrupted_)
      changed_.wait_for(mutex_, kPauseAfterTrouble);
  }
}

bool PipelineFarm::WorkOn(const v1::PipelineApplication& application, const Target& target,
                          BatchBuilder& builder) {
  MutexLock lock(mutex_);
  Slot& slot = slots_[{ProgramOf(application), target.name}];
  if (slot.is_being_probed) return false;
  if (slot.probed_for != application.SerializeAsString()) slot.probe.reset();
  if (!slot.probe ||
      Clock::now() > slot.probed_at + (slot.probe->ok() ? kProbeInterval : kFailedProbeInterval)) {
    slot.is_being_probed = true;
    lock.Unlock();
    Probe(application, target);
    return true;
  }
  if (!slot.probe->ok() || Clock::now() < slot.no_batch_before) return false;
  const v1::VulkanDriver driver = (*slot.probe)->driver();
  lock.Unlock();
  const std::string program = ProgramOf(application);
  const bool has_turn = exchange_.HasTurn(program, driver);
  const std::optional<PipelineCatalog::Batch> batch =
      catalog_.Claim(program, driver, options_.builders);
  if (!batch) return false;
  if (has_turn) {
    RunBatch(target, *batch, builder);
    return true;
  }
  // Taking the turn may bring another daemon's parts, so the batch is chosen anew.
  catalog_.Release(*batch);
  if (!exchange_.TakeTurn(program, driver)) {
    lock.Lock();
    slot.no_batch_before = Clock::now() + kPauseAfterTrouble;
  }
  return true;
}

// A driver's identity can depend on the application's name, as Mesa's does.
void PipelineFarm::Probe(const v1::PipelineApplication& application, const Target& target) {
  internal::BuilderRequest request;
  *request.mutable_open()->mutable_application() = application;
  request.mutable_open()->set_device(target.device);
  const absl::StatusOr<CallBuilder> builder =
      options_.start_builder(target, interrupted_, /*is_awaited=*/true);
  absl::StatusOr<internal::BuilderReply> probe =
      builder.ok() ? RunStep(*builder, request) : builder.status();
  const MutexLock lock(mutex_);
  Slot& slot = slots_[{ProgramOf(application), target.name}];
  if (!probe.ok() && !interrupted_ && (!slot.probe || slot.probe->ok()))
    LogWarning("cannot use a target",
               {{"target", target.name}, {"error", probe.status().message()}});
  slot = {application.SerializeAsString(), std::move(probe), Clock::now()};
  // One that was killed from outside says nothing of the target.
  if (absl::IsUnavailable(slot.probe->status()) && builder.ok()) slot.probe.reset();
  ++generation_;
  changed_.notify_all();
}

void PipelineFarm::RunBatch(const Target& target, const PipelineCatalog::Batch& batch,
                            BatchBuilder& builder) {
  ++busy_;
  const absl::Status status = builder.Build(target, batch);
  catalog_.Release(batch);
  exchange_.Wake();
  --busy_;

  const MutexLock lock(mutex_);
  Slot& slot = slots_[{ProgramOf(batch.application), target.name}];
  if (!status.ok()) slot.no_batch_before = Clock::now() + kPauseAfterTrouble;
  if (absl::IsAborted(status)) {
    slot.probe.reset();
  } else if (!status.ok() && !absl::IsCancelled(status) && !absl::IsUnavailable(status)) {
    LogWarning("cannot build pipelines", {{"target", target.name}, {"error", status.message()}});
    slot.probe.emplace(status);
    slot.probed_at = Clock::now();
  }
}

void PipelineFarm::Age() {
  // A daemon that has no pipelines need not wait for its device.
  if (catalog_.Applications().empty()) return;
  std::set<std::pair<std::string, std::string>> current;
  const std::vector<Target> targets = Targets();
  for (const v1::PipelineApplication& application : catalog_.Applications()) {
    for (const Target& target : targets) {
      const auto probe = AwaitProbe(ProgramOf(application), target, Clock::now() + kProbeInterval);
      // Its driver's parts would count as nobody's.
      if (!probe) return;
      if (probe->ok())
        current.emplace(ProgramOf(application), (*probe)->driver().SerializeAsString());
    }
  }
  const auto is_a_target = [&](const std::string& application, const v1::VulkanDriver& driver) {
    return current.contains({application, driver.SerializeAsString()});
  };
  if (const absl::Status aged = catalog_.Age(is_a_target, services_.is_a_job); !aged.ok())
    LogWarning("cannot drop old pipelines", {{"error", aged.message()}});
}

}  // namespace shadercache
