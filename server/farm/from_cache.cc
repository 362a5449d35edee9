#include "server/farm/from_cache.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

#include "base/status_macros.h"

namespace shadercache {
namespace {

absl::StatusOr<std::vector<Digest>> HottestFirst(Store& store, const v1::JobSpec& spec) {
  RETURN_IF_ERROR(store.FlushTouches());
  const uint64_t now = UnixSeconds();
  const uint64_t since = now - std::min(now - 1, spec.from_cache().asked_within_seconds());
  const ProjectId project = IdOfProject(spec.project());
  std::vector<std::pair<double, Digest>> heats;
  RETURN_IF_ERROR(store.view().ListUses([&](const Digest& key, const Use& use) {
    if (use.asked_at >= since &&
        (spec.project().empty() || std::ranges::count(use.projects, project) > 0)) {
      heats.emplace_back(use.HeatAt(now), key);
    }
    return true;
  }));
  std::ranges::sort(heats, std::greater());
  std::vector<Digest> keys(heats.size());
  std::ranges::transform(heats, keys.begin(), [](const auto& heat) { return heat.second; });
  return keys;
}

// An input can be evicted or found damaged at any time, and only its shader fails for that.
absl::StatusOr<v1::Job> Add(const Toolset& tools, EntryCache& cache, Fleet* fleet, JobBook& book,
                            v1::AddToJobRequest request) {
  for (;;) {
    ASSIGN_OR_RETURN(v1::AddToJobResponse response, AddToJob(tools, cache, fleet, book, request));
    const auto& wanted = response.inputs_wanted();
    if (wanted.empty()) return std::move(*response.mutable_job());
    for (const uint32_t index : std::vector(wanted.rbegin(), wanted.rend())) {
      v1::Finding& lost = *request.add_unreadable();
      lost.set_name(request.items(index).name());
      lost.set_message("the daemon no longer has its input");
      request.mutable_items()->DeleteSubrange(index, 1);
    }
  }
}

}  // namespace

absl::StatusOr<v1::Job> FillFromCache(const Toolset& tools, EntryCache& cache, Fleet* fleet,
                                      JobBook& book, v1::Job job) {
  ASSIGN_OR_RETURN(const std::vector<Digest> keys, HottestFirst(cache.store(), job.spec()));
  // Several toolchains may have an entry for one request.
  absl::flat_hash_set<Digest> requests;
  for (auto key = keys.begin(); key != keys.end();) {
    v1::AddToJobRequest batch;
    batch.set_number(job.number());
    batch.set_offset(job.shaders());
    for (; key != keys.end() && static_cast<size_t>(batch.items_size()) < kMaxBatchItems; ++key) {
      const std::optional<internal::Entry> entry = cache.Peek(*key);
      if (!entry || entry->has_refusal() || !requests.insert(RequestIdOf(*entry)).second) continue;
      v1::Item& item = *batch.add_items();
      *item.mutable_input()->mutable_digest() = entry->input();
      *item.mutable_options() = entry->options();
      item.set_name(entry->name());
      item.set_project(job.spec().project().empty() ? entry->project() : job.spec().project());
    }
    ASSIGN_OR_RETURN(job, Add(tools, cache, fleet, book, std::move(batch)));
  }
  return book.Seal(job.number(), "");
}

}  // namespace shadercache
