#include "server/pipelines/catalog.h"

#include <algorithm>

#include <absl/strings/str_split.h>

#include "base/status_macros.h"
#include "proto/conversions.h"

namespace shadercache {
namespace {

using Outcome = PartSet::Outcome;

constexpr size_t kMaxBatchPipelines = 256;
// Beyond this many parts, a small one is added to. Clients must then fetch it again.
constexpr size_t kFewParts = 16;
constexpr uint64_t kSmallPartBytes = 256 << 10;
constexpr int kSmallPartPipelines = 256;
constexpr int kMaxFailuresListed = 100;

}  // namespace

PartSet& PipelineCatalog::PartsOf(Application& application, const v1::VulkanDriver& driver) const {
  return application.drivers
      .try_emplace(driver.SerializeAsString(), options_.tools_hash, options_.limits_hash)
      .first->second;
}

std::optional<PipelineCatalog::Batch> PipelineCatalog::Claim(const std::string& program,
                                                             const v1::VulkanDriver& driver,
                                                             size_t builders) {
  const MutexLock lock(mutex_);
  if (!applications_.contains(program)) return std::nullopt;
  Application& application = applications_.at(program);
  PartSet& parts = PartsOf(application, driver);
  std::vector<const Pipeline*> waiting;
  for (auto at = application.pipelines.lower_bound(parts.first_unclaimed);
       at != application.pipelines.end() && waiting.size() < builders * kMaxBatchPipelines; ++at) {
    const Pipeline& pipeline = at->second;
    const bool is_free =
        parts.OutcomeOf(pipeline.id) == Outcome::kWaiting && !parts.claimed.contains(pipeline.id);
    if (!is_free && waiting.empty()) parts.first_unclaimed = at->first + 1;
    if (is_free && (waiting.empty() || pipeline.setup == waiting.front()->setup))
      waiting.push_back(&pipeline);
  }
  if (waiting.empty()) return std::nullopt;

  Batch batch{application.row.application(),
              application.row.setups(static_cast<int>(waiting.front()->setup)), driver};
  // Batches shrink towards the end, so that the builders finish together.
  for (const Pipeline* pipeline :
       std::span(waiting).first((waiting.size() + builders - 1) / builders))
    parts.claimed.insert(batch.ids.emplace_back(pipeline->id));
  if (parts.parts().size() <= kFewParts || batch.ids.size() >= kSmallPartPipelines / 4)
    return batch;
  for (const auto& [part_name, part] : parts.parts()) {
    if (part.data().digest().size_bytes() < kSmallPartBytes &&
        part.built_size() + part.failures_size() < kSmallPartPipelines &&
        part.has_swap_tools() == batch.setup.has_swap() && parts.IsCurrent(part) &&
        !part.has_exceeded() && parts.claimed.insert(part_name).second) {
      batch.extended = part;
      break;
    }
  }
  return batch;
}

void PipelineCatalog::Release(const Batch& batch) {
  const MutexLock lock(mutex_);
  if (!applications_.contains(ProgramOf(batch.application))) return;
  PartSet& parts = PartsOf(applications_.at(ProgramOf(batch.application)), batch.driver);
  if (batch.extended) parts.claimed.erase(NameOfPart(*batch.extended));
  for (const Digest& id : batch.ids) {
    parts.claimed.erase(id);
    if (parts.OutcomeOf(id) == Outcome::kWaiting) parts.first_unclaimed = 0;
  }
}

bool PipelineCatalog::HasWork(const std::string& program, const v1::VulkanDriver& driver) {
  return Progress(program, &driver).waiting() > 0;
}

absl::Status PipelineCatalog::AddPart(const std::string& program, internal::PartRow part,
                                      std::string_view data) {
  const Digest part_name = NameOfPart(part);
  if (part.has_data()) {
    const Store::Blob blob{NameOf(part.data().digest()), data};
    RETURN_IF_ERROR(
        store_.Put(RecordKey(program, part_name), RecordKind::kCachePart, "", {&blob, 1}, {}));
  }
  const MutexLock lock(mutex_);
  Rows rows = {{RowName("part", program, part_name.hex()), part.SerializeAsString()}};
  // A fleet's part may come before any of its pipelines.
  internal::ApplicationRow first;
  const std::vector<std::string> names = absl::StrSplit(program, '\0');
  if (names.size() != 3) return absl::InvalidArgumentError("the part's program is malformed");
  first.mutable_application()->set_name(names[0]);
  first.mutable_application()->set_application_name(names[1]);
  first.mutable_application()->set_engine_name(names[2]);
  if (!applications_.contains(program))
    rows.emplace_back(RowName("application", program), first.SerializeAsString());
  RETURN_IF_ERROR(Write(rows));
  PartSet& parts =
      PartsOf(applications_.try_emplace(program, Application{first}).first->second, part.driver());
  const std::optional<Digest> replaced = Digest::FromBytes(part.replaces());
  parts.Add(part_name, std::move(part));
  return replaced && replaced != part_name ? DropPart(program, parts, *replaced) : absl::OkStatus();
}

absl::Status PipelineCatalog::DropPart(const std::string& program, PartSet& parts,
                                       const Digest& name) {
  if (!parts.parts().contains(name)) return absl::OkStatus();
  const Digest key = RecordKey(program, name);
  RETURN_IF_ERROR(Write({{RowName("part", program, name.hex()), ""}}));
  parts.Remove(name);
  return store_.Erase({&key, 1}, RemovalCause::kEvicted);
}

std::vector<std::pair<PipelineCatalog::Application*, PartSet*>> PipelineCatalog::PartsFor(
    const v1::ListPartsRequest& request) {
  std::vector<std::pair<Application*, PartSet*>> found;
  for (auto at = applications_.lower_bound(request.application());
       at != applications_.end() && ApplicationOf(at->first) == request.application(); ++at) {
    if (at->second.drivers.contains(request.driver().SerializeAsString()))
      found.emplace_back(&at->second, &PartsOf(at->second, request.driver()));
  }
  return found;
}

std::vector<v1::CachePart> PipelineCatalog::ListParts(const v1::ListPartsRequest& request) {
  const MutexLock lock(mutex_);
  std::multimap<uint64_t, v1::CachePart> by_first_use;
  for (const auto& [application, parts] : PartsFor(request)) {
    const std::string program = ProgramOf(application->row.application());
    std::vector<Digest> lost;
    for (const auto& [name, part] : parts->parts()) {
      if (!part.has_data() || part.built().empty() || part.has_swap_tools() != request.swapped() ||
          !parts->IsCurrent(part))
        continue;
      if (!store_.HasBlob(NameOf(part.data().digest()))) {
        lost.push_back(name);
        continue;
      }
      store_.Touch(RecordKey(program, name));
      const auto first = application->numbers.find(Digest::Trusted(part.built(0)));
      by_first_use.emplace(first == application->numbers.end() ? UINT64_MAX : first->second,
                           part.data());
    }
    // Their pipelines then wait again.
    for (const Digest& name : lost) DropPart(program, *parts, name).IgnoreError();
  }
  std::vector<v1::CachePart> listed;
  listed.reserve(by_first_use.size());
  for (auto& [number, part] : by_first_use) listed.push_back(std::move(part));
  return listed;
}

absl::StatusOr<std::string> PipelineCatalog::ReadPart(const v1::ListPartsRequest& request,
                                                      const Digest& digest) {
  MutexLock lock(mutex_);
  bool is_listed = false;
  for (const auto& [application, parts] : PartsFor(request)) {
    for (const auto& [name, part] : parts->parts())
      is_listed = is_listed || part.data().digest().sha256() == digest.view();
  }
  lock.Unlock();
  absl::StatusOr<std::string> data = is_listed ? store_.GetBlob(digest) : absl::NotFoundError("");
  if (data.ok() || absl::IsUnavailable(data.status())) return data;
  return absl::NotFoundError("the part is gone; list the parts again");
}

const PartSet& PipelineCatalog::PartsOrNone(const Application& application,
                                            const v1::VulkanDriver* driver) {
  static const PartSet kNone(0, 0);
  const auto found = driver == nullptr ? application.drivers.end()
                                       : application.drivers.find(driver->SerializeAsString());
  return found == application.drivers.end() ? kNone : found->second;
}

void PipelineCatalog::ForEachPipeline(
    const std::string& program, const v1::VulkanDriver* driver,
    const std::function<void(const Digest&, uint64_t, const PartSet&)>& visit) const {
  const MutexLock lock(mutex_);
  if (!applications_.contains(program)) return;
  const PartSet& parts = PartsOrNone(applications_.at(program), driver);
  for (const auto& [number, pipeline] : applications_.at(program).pipelines)
    visit(pipeline.id, pipeline.seen_at, parts);
}

v1::PipelineProgress PipelineCatalog::Progress(const std::string& program,
                                               const v1::VulkanDriver* driver,
                                               const Ids* only) const {
  v1::PipelineProgress progress;
  progress.set_application(ApplicationOf(program));
  const MutexLock lock(mutex_);
  if (!applications_.contains(program)) return progress;
  const Application& application = applications_.at(program);
  *progress.mutable_unrecorded() = application.row.unrecorded();
  const PartSet& parts = PartsOrNone(application, driver);
  for (const auto& [number, pipeline] : application.pipelines) {
    if (only != nullptr && !only->contains(pipeline.id)) continue;
    const Outcome outcome = parts.OutcomeOf(pipeline.id);
    if (outcome == Outcome::kWaiting) progress.set_waiting(progress.waiting() + 1);
    if (outcome == Outcome::kBuilt) progress.set_built(progress.built() + 1);
    if (outcome != Outcome::kFailed) continue;
    progress.set_failed(progress.failed() + 1);
    if (only != nullptr || progress.failures_size() < kMaxFailuresListed)
      *progress.add_failures() = parts.FailureOf(pipeline.id);
  }
  for (const auto& [part_name, part] : parts.parts())
    progress.set_bytes(progress.bytes() +
                       (parts.IsCurrent(part) ? part.data().digest().size_bytes() : 0));
  return progress;
}

std::vector<internal::PartRow> PipelineCatalog::Drivers(const std::string& program) const {
  std::vector<internal::PartRow> drivers;
  const MutexLock lock(mutex_);
  if (!applications_.contains(program)) return drivers;
  for (const auto& [encoded, parts] : applications_.at(program).drivers) {
    if (parts.parts().empty()) continue;
    internal::PartRow& latest =
        drivers.emplace_back(std::ranges::max_element(parts.parts(), {}, [](const auto& part) {
                               return part.second.written_at();
                             })->second);
    latest.clear_built();
    latest.clear_failures();
  }
  return drivers;
}

}  // namespace shadercache
