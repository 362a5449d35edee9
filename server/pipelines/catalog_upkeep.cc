#include "server/pipelines/catalog.h"

#include <algorithm>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "proto/pipeline_descriptions.h"
#include "storage/sortable_hex.h"

namespace shadercache {
namespace {

// An application that nobody plays keeps its last build's pipelines for this many lifetimes.
constexpr uint64_t kLifetimesUnplayed = 12;
// What is still in use is announced again this many times in a lifetime, since old news is deleted.
constexpr uint64_t kAnnouncementsInALifetime = 4;
constexpr size_t kMaxNewsPipelines = 256;
constexpr size_t kMaxNewsBytes = 16 << 20;

}  // namespace

absl::Status PipelineCatalog::Age(
    const std::function<bool(const std::string&, const v1::VulkanDriver&)>& is_a_target,
    const std::function<bool(uint64_t)>& is_a_job) {
  const uint64_t lifetime = options_.lifetime.count();
  const MutexLock lock(mutex_);
  std::map<std::string, uint64_t> played_at;
  for (const auto& [program, application] : applications_) {
    uint64_t& latest = played_at[ApplicationOf(program)];
    for (const auto& [number, pipeline] : application.pipelines)
      latest = std::max(latest, pipeline.seen_at);
  }
  for (auto at = applications_.begin(); at != applications_.end();) {
    auto& [name, application] = *at;
    const uint64_t last_played = played_at.at(ApplicationOf(name));
    const bool is_abandoned = last_played + kLifetimesUnplayed * lifetime < options_.now();
    std::vector<Digest> old;
    for (const auto& [number, pipeline] : application.pipelines) {
      if (is_abandoned || pipeline.seen_at + lifetime < last_played) old.push_back(pipeline.id);
    }
    RETURN_IF_ERROR(DropPipelines(application, old));
    bool is_empty =
        application.pipelines.empty() && application.row.recorded_at() + lifetime < options_.now();
    for (auto& [encoded, parts] : application.drivers) {
      if (!parts.parts().empty())
        RETURN_IF_ERROR(AgeParts(application, parts,
                                 is_a_target(name, parts.parts().begin()->second.driver())));
      is_empty = is_empty && parts.parts().empty() && parts.claimed.empty();
    }
    if (is_empty) RETURN_IF_ERROR(Write({{RowName("application", name), ""}}));
    at = is_empty ? applications_.erase(at) : std::next(at);
  }
  for (auto at = jobs_.begin(); at != jobs_.end();) {
    if (is_a_job(at->first)) {
      ++at;
      continue;
    }
    const std::string prefix = "pipelines/job/" + SortableHex(at->first) + "/";
    ASSIGN_OR_RETURN(Rows rows, store_.view().ListMetadata(prefix));
    for (auto& row : rows) row = {prefix + row.first, ""};
    RETURN_IF_ERROR(Write(rows));
    at = jobs_.erase(at);
  }
  return absl::OkStatus();
}

absl::Status PipelineCatalog::DropJob(uint64_t job) {
  const MutexLock lock(mutex_);
  for (auto& [program, application] : applications_) {
    std::vector<Digest> unwanted;
    for (const auto& [number, pipeline] : application.pipelines) {
      const auto waits = [&id = pipeline.id](const auto& driver) {
        return driver.second.OutcomeOf(id) == PartSet::Outcome::kWaiting;
      };
      if (pipeline.only_for_job == job &&
          (application.drivers.empty() || std::ranges::any_of(application.drivers, waits)))
        unwanted.push_back(pipeline.id);
    }
    RETURN_IF_ERROR(DropPipelines(application, unwanted));
  }
  return absl::OkStatus();
}

absl::Status PipelineCatalog::Remove(const std::string& application) {
  const MutexLock lock(mutex_);
  absl::Status status = absl::NotFoundError("no pipeline has been recorded for " + application);
  for (auto at = applications_.lower_bound(application);
       at != applications_.end() && ApplicationOf(at->first) == application;
       at = applications_.erase(at)) {
    std::vector<Digest> ids;
    for (const auto& [number, pipeline] : at->second.pipelines) ids.push_back(pipeline.id);
    RETURN_IF_ERROR(DropPipelines(at->second, ids));
    for (auto& [driver, parts] : at->second.drivers) {
      while (!parts.parts().empty())
        RETURN_IF_ERROR(DropPart(at->first, parts, Digest(parts.parts().begin()->first)));
    }
    RETURN_IF_ERROR(status = Write({{RowName("application", at->first), ""}}));
  }
  return status;
}

absl::Status PipelineCatalog::AgeParts(Application& application, PartSet& parts, bool is_a_target) {
  const std::string name = ProgramOf(application.row.application());
  const uint64_t lifetime = options_.lifetime.count();
  const uint64_t now = options_.now();
  std::vector<Digest> dropped;
  std::vector<internal::PartRow> renewed;
  for (const auto& [part_name, part] : parts.parts()) {
    const auto is_listed = [&](const std::string& id) {
      return application.numbers.contains(Digest::Trusted(id));
    };
    const auto live =
        std::ranges::count_if(part.built(), is_listed) +
        std::ranges::count_if(part.failures(), is_listed, &internal::PartRow::Failure::id);
    const bool is_kept_up = is_a_target && parts.IsCurrent(part);
    if (2 * live < part.built_size() + part.failures_size() ||
        (!is_kept_up && part.written_at() + lifetime < now) ||
        (part.has_data() && !store_.HasBlob(NameOf(part.data().digest())))) {
      dropped.push_back(part_name);
    } else if (is_kept_up && part.written_at() + lifetime / kAnnouncementsInALifetime < now) {
      renewed.push_back(part);
    }
  }
  for (const Digest& part_name : dropped) RETURN_IF_ERROR(DropPart(name, parts, part_name));
  for (internal::PartRow& part : renewed) {
    part.set_written_at(now);
    part.set_is_shared(false);
    const Digest part_name = NameOfPart(part);
    RETURN_IF_ERROR(Write({{RowName("part", name, part_name.hex()), part.SerializeAsString()}}));
    parts.Add(part_name, std::move(part));
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> PipelineCatalog::ShareNext(
    const std::function<absl::Status(const internal::PipelineNews&)>& announce) {
  for (const v1::PipelineApplication& application : Applications()) {
    for (const auto share : {&PipelineCatalog::SharePipelines, &PipelineCatalog::SharePart}) {
      absl::StatusOr<bool> shared = (this->*share)(ProgramOf(application), announce);
      if (shared.value_or(true)) return shared;
    }
  }
  return false;
}

absl::StatusOr<bool> PipelineCatalog::SharePipelines(
    const std::string& program,
    const std::function<absl::Status(const internal::PipelineNews&)>& announce) {
  internal::PipelineNews news;
  v1::RecordPipelinesRequest& recorded = *news.mutable_recorded();
  std::vector<Pipeline> due;
  MutexLock lock(mutex_);
  if (!applications_.contains(program)) return false;
  for (const auto& [number, pipeline] : applications_.at(program).pipelines) {
    const bool is_due = pipeline.shared_at == 0 ||
                        pipeline.seen_at > pipeline.shared_at + options_.lifetime.count() /
                                                                    kAnnouncementsInALifetime;
    if (is_due && due.size() < kMaxNewsPipelines &&
        (due.empty() || pipeline.setup == due.front().setup))
      due.push_back(pipeline);
  }
  if (due.empty()) return false;
  *recorded.mutable_application() = applications_.at(program).row.application();
  *recorded.mutable_setup() =
      applications_.at(program).row.setups(static_cast<int>(due.front().setup));
  lock.Unlock();

  absl::flat_hash_set<std::string> modules;
  for (size_t bytes = 0; const Pipeline& pipeline : due) {
    if (bytes > kMaxNewsBytes) break;
    absl::StatusOr<internal::BuilderRequest::Build> build = Load(program, pipeline.id);
    if (absl::IsNotFound(build.status())) continue;
    RETURN_IF_ERROR(build.status());
    bytes += build->pipeline().ByteSizeLong();
    *recorded.add_pipelines() = build->pipeline();
    for (const std::string& module : build->modules()) {
      if (modules.insert(module).second) bytes += recorded.add_modules()->assign(module).size();
    }
    news.set_time(std::max(news.time(), pipeline.seen_at));
  }
  if (recorded.pipelines().empty()) return true;
  RETURN_IF_ERROR(announce(news));
  lock.Lock();
  RETURN_IF_ERROR(List(recorded, news.time()));
  return true;
}

absl::StatusOr<bool> PipelineCatalog::SharePart(
    const std::string& program,
    const std::function<absl::Status(const internal::PipelineNews&)>& announce) {
  internal::PipelineNews news;
  MutexLock lock(mutex_);
  if (!applications_.contains(program)) return false;
  for (const auto& [encoded, parts] : applications_.at(program).drivers) {
    for (const auto& [part_name, part] : parts.parts()) {
      if (!part.is_shared() && !news.has_part()) *news.mutable_part()->mutable_row() = part;
    }
  }
  if (!news.has_part()) return false;
  lock.Unlock();

  internal::PartRow& part = *news.mutable_part()->mutable_row();
  part.set_is_shared(true);
  news.set_time(part.written_at());
  news.mutable_part()->set_program(program);
  absl::StatusOr<std::string> data =
      part.has_data() ? store_.GetBlob(NameOf(part.data().digest())) : "";
  if (absl::IsUnavailable(data.status())) return data.status();
  const bool is_lost = !data.ok();
  if (!is_lost) {
    news.mutable_part()->set_data(*std::move(data));
    RETURN_IF_ERROR(announce(news));
  }
  lock.Lock();
  if (!applications_.contains(program)) return true;
  PartSet& parts = PartsOf(applications_.at(program), part.driver());
  const Digest part_name = NameOfPart(part);
  if (is_lost) RETURN_IF_ERROR(DropPart(program, parts, part_name));
  if (!parts.parts().contains(part_name)) return true;
  RETURN_IF_ERROR(Write({{RowName("part", program, part_name.hex()), part.SerializeAsString()}}));
  parts.Add(part_name, part);
  return true;
}

}  // namespace shadercache
