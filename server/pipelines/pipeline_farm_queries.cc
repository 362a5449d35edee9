#include "server/pipelines/pipeline_farm.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "proto/size_limits.h"

namespace shadercache {
namespace {

constexpr std::chrono::seconds kProbePatience(5);
constexpr size_t kMaxPipelineFindings = 10'000;

// The programs of one application share a row for each target.
void AddProgress(const v1::PipelineProgress& more, std::vector<v1::PipelineProgress>& rows) {
  const auto same = std::ranges::find_if(rows, [&](const v1::PipelineProgress& row) {
    return row.application() == more.application() && row.target() == more.target() &&
           row.device() == more.device() && row.elsewhere() == more.elsewhere();
  });
  if (same == rows.end()) return rows.push_back(more);
  v1::PipelineProgress sum = more;
  sum.set_built(same->built() + more.built());
  sum.set_failed(same->failed() + more.failed());
  sum.set_waiting(same->waiting() + more.waiting());
  sum.set_bytes(same->bytes() + more.bytes());
  same->MergeFrom(sum);
}

}  // namespace

std::optional<absl::StatusOr<internal::BuilderReply>> PipelineFarm::AwaitProbe(
    const std::string& application, const Target& target, Clock::time_point deadline) {
  const MutexLock lock(mutex_);
  for (;; changed_.wait_until(mutex_, deadline)) {
    const auto slot = slots_.find({application, target.name});
    if (slot != slots_.end() && slot->second.probe) return slot->second.probe;
    if (interrupted_ || Clock::now() >= deadline) return std::nullopt;
  }
}

std::vector<PipelineFarm::View> PipelineFarm::ViewsOf(const std::string& application,
                                                      Clock::time_point deadline) {
  std::vector<View> views;
  std::set<std::string> drivers;
  for (const Target& target : Targets()) {
    const auto probe = AwaitProbe(application, target, deadline);
    auto& [row, driver] = views.emplace_back();
    row.set_target(target.name);
    if (probe && probe->ok()) {
      row.set_device((*probe)->device());
      drivers.insert(driver.emplace((*probe)->driver()).SerializeAsString());
    } else if (probe) {
      row.set_error(std::string(probe->status().message()));
    }
  }
  for (const internal::PartRow& part : catalog_.Drivers(application)) {
    if (drivers.contains(part.driver().SerializeAsString())) continue;
    v1::PipelineProgress& row = views.emplace_back(v1::PipelineProgress(), part.driver()).first;
    row.set_target(part.target());
    row.set_device(part.device());
    row.set_elsewhere(true);
  }
  if (views.empty()) views.emplace_back();
  for (View& view : views) view.first.set_application(ApplicationOf(application));
  return views;
}

std::vector<v1::PipelineProgress> PipelineFarm::ProgressOf(const std::string& application,
                                                           const PipelineCatalog::Ids* only,
                                                           Clock::time_point deadline) {
  std::vector<v1::PipelineProgress> rows;
  for (auto& [row, driver] : ViewsOf(application, deadline)) {
    // A job waits only for this daemon's targets.
    if (only != nullptr && (row.elsewhere() || row.target().empty())) continue;
    row.MergeFrom(catalog_.Progress(application, driver ? &*driver : nullptr, only));
    if (!row.error().empty()) {
      row.set_failed(row.waiting());
      row.clear_waiting();
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

std::vector<PipelineFarm::Listed> PipelineFarm::List(const IsWanted& is_wanted,
                                                     const std::string& target) {
  std::vector<Listed> listed;
  for (const v1::PipelineApplication& application : catalog_.Applications()) {
    if (!is_wanted(application.name())) continue;
    for (const auto& [row, driver] : ViewsOf(ProgramOf(application), Clock::now())) {
      if (!target.empty() && target != row.target()) continue;
      const auto program = std::make_shared<const std::string>(ProgramOf(application));
      const auto where = std::make_shared<const v1::PipelineProgress>(row);
      catalog_.ForEachPipeline(
          ProgramOf(application), driver ? &*driver : nullptr,
          [&](const Digest& id, uint64_t seen_at, const PartSet& parts) {
            const PartSet::Outcome outcome = parts.OutcomeOf(id);
            const std::string& message = outcome == PartSet::Outcome::kFailed
                                             ? parts.FailureOf(id).message()
                                             : where->error();
            listed.push_back({where, program, id, seen_at,
                              outcome == PartSet::Outcome::kBuilt ? "built"
                              : outcome == PartSet::Outcome::kFailed || !message.empty()
                                  ? "failed"
                                  : "waiting",
                              message});
          });
    }
  }
  return listed;
}

std::vector<v1::PipelineProgress> PipelineFarm::Progress(const IsWanted& is_wanted,
                                                         Freshness freshness) {
  if (freshness == Freshness::kProbedAnew) {
    exchange_.Sync();
    const MutexLock lock(mutex_);
    for (auto& [names, slot] : slots_) {
      if (is_wanted(ApplicationOf(names.first)) &&
          Clock::now() > slot.probed_at + std::chrono::seconds(1))
        slot.probe.reset();
    }
    ++generation_;
    changed_.notify_all();
  }
  const Clock::time_point deadline =
      Clock::now() + (freshness == Freshness::kAsKnown ? std::chrono::seconds() : kProbePatience);
  std::vector<v1::PipelineProgress> rows;
  for (const v1::PipelineApplication& application : catalog_.Applications()) {
    if (!is_wanted(application.name())) continue;
    for (const v1::PipelineProgress& row : ProgressOf(ProgramOf(application), nullptr, deadline))
      AddProgress(row, rows);
  }
  return rows;
}

v1::Job PipelineFarm::WithPipelines(v1::Job job) {
  for (const auto& [application, ids] : catalog_.PipelinesOfJob(job.number())) {
    for (const v1::PipelineProgress& row : ProgressOf(application, &ids, Clock::now())) {
      job.set_pipelines_built(job.pipelines_built() + row.built());
      job.set_pipelines_failed(job.pipelines_failed() + row.failed());
      job.set_pipelines_waiting(job.pipelines_waiting() + row.waiting());
    }
  }
  if (job.state() == v1::JOB_STATE_DONE && job.pipelines_waiting() > 0)
    job.set_state(v1::JOB_STATE_RUNNING);
  return job;
}

std::vector<v1::Finding> PipelineFarm::FindingsOf(uint64_t job) {
  std::vector<v1::Finding> findings;
  for (const auto& [application, ids] : catalog_.PipelinesOfJob(job)) {
    for (const v1::PipelineProgress& row : ProgressOf(application, &ids, Clock::now())) {
      const auto add = [&](const std::string& name, const std::string& message) {
        v1::Finding finding;
        finding.set_name(name);
        finding.set_message(message);
        finding.set_failed(true);
        finding.set_target(row.target());
        if (findings.size() < kMaxPipelineFindings) findings.push_back(std::move(finding));
      };
      if (!row.error().empty()) add(row.application(), row.error());
      for (const v1::PipelineFailure& failure : row.failures())
        add(failure.pipeline(), failure.message());
    }
  }
  return findings;
}

absl::StatusOr<std::string> PipelineFarm::Merge(const v1::PipelineApplication& application,
                                                const Target& target,
                                                const v1::ListPartsRequest& request,
                                                const std::vector<v1::CachePart>& parts) {
  if (parts.empty())
    return absl::NotFoundError(
        "no pipeline is built for it, or its driver keeps no code in a pipeline cache");
  if (parts.size() == 1) return catalog_.ReadPart(request, NameOf(parts.front().digest()));
  internal::BuilderRequest step;
  *step.mutable_open()->mutable_application() = application;
  step.mutable_open()->set_device(target.device);
  step.mutable_open()->mutable_setup();
  ASSIGN_OR_RETURN(const CallBuilder builder,
                   options_.start_builder(target, interrupted_, /*is_awaited=*/true));
  ASSIGN_OR_RETURN(const internal::BuilderReply opened, RunStep(builder, step));
  if (opened.driver().SerializeAsString() != request.driver().SerializeAsString())
    return absl::NotFoundError("the target's driver has changed");
  step.mutable_start();
  RETURN_IF_ERROR(RunStep(builder, step).status());
  for (const v1::CachePart& part : parts) {
    ASSIGN_OR_RETURN(*step.mutable_merge(), catalog_.ReadPart(request, NameOf(part.digest())));
    RETURN_IF_ERROR(RunStep(builder, step).status());
  }
  return TakeCache(builder);
}

absl::StatusOr<std::string> PipelineFarm::Export(const v1::ExportPipelinesRequest& request) {
  const std::vector<Target> targets = Targets();
  const auto target = std::ranges::find(targets, request.target(), &Target::name);
  if (target == targets.end())
    return absl::NotFoundError("this daemon has no target named " + request.target());
  // Of programs whose drivers differ, the game is taken to be the one with the most pipelines.
  v1::PipelineApplication game;
  v1::ListPartsRequest list;
  uint64_t most = 0;
  for (const v1::PipelineApplication& application : catalog_.Applications()) {
    const auto probe =
        application.name() == request.application()
            ? AwaitProbe(ProgramOf(application), *target, Clock::now() + kProbePatience)
            : std::nullopt;
    if (!probe) continue;
    RETURN_IF_ERROR(probe->status());
    const uint64_t built = catalog_.Progress(ProgramOf(application), &(*probe)->driver()).built();
    if (built <= most) continue;
    most = built;
    game = application;
    *list.mutable_driver() = (*probe)->driver();
  }
  if (most == 0) return absl::NotFoundError("no pipeline is built for " + request.application());
  list.set_application(request.application());
  list.set_swapped(request.swapped());
  const MutexLock lock(merge_mutex_);
  return Merge(game, *target, list, catalog_.ListParts(list));
}

// The result is kept for as long as the parts stay the same.
absl::StatusOr<std::string> PipelineFarm::WholeCache(const v1::ListPartsRequest& request) {
  const std::vector<v1::CachePart> parts = catalog_.ListParts(request);
  std::string names;
  uint64_t bytes = 0;
  for (const v1::CachePart& part : parts) {
    names += part.digest().sha256();
    bytes += part.digest().size_bytes();
  }
  if (parts.empty() || bytes > kMaxBlobBytes)
    return absl::NotFoundError("there is no cache of at most 64 MiB");
  if (parts.size() == 1) return catalog_.ReadPart(request, NameOf(parts.front().digest()));

  Store& store = services_.store;
  const Digest key = Digest::Of("shadercache whole cache 1\n" + request.SerializeAsString());
  const MutexLock lock(merge_mutex_);
  if (const auto kept = store.Get(key); kept.ok() && kept->value == names && !kept->blobs.empty()) {
    if (absl::StatusOr<std::string> data = store.GetBlob(kept->blobs.front()); data.ok())
      return data;
  }
  for (const v1::PipelineApplication& application : catalog_.Applications()) {
    for (const Target& target :
         application.name() == request.application() ? Targets() : std::vector<Target>()) {
      const auto probe = AwaitProbe(ProgramOf(application), target, Clock::now());
      if (!probe || !probe->ok() ||
          (*probe)->driver().SerializeAsString() != request.driver().SerializeAsString())
        continue;
      ASSIGN_OR_RETURN(std::string data, Merge(application, target, request, parts));
      if (data.size() > kMaxBlobBytes) return absl::NotFoundError("the cache is over 64 MiB");
      const Store::Blob blob{Digest::Of(data), data};
      store.Put(key, RecordKind::kCachePart, names, {&blob, 1}, {}).IgnoreError();
      return data;
    }
  }
  return absl::NotFoundError("only a daemon with that driver can merge the parts");
}

}  // namespace shadercache
