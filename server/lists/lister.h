#pragma once

#include "server/cache/tiered_cache.h"
#include "server/lists/list_search.h"
#include "server/pipelines/pipeline_farm.h"

namespace shadercache {

/// Answers "which shaders?", for the page and the command. A caller sees only the names of its own
/// projects. Thread-safe.
class Lister {
 public:
  /// The arguments must outlive it.
  Lister(const TieredCache& cache, RequestLog& log, PipelineFarm& pipelines,
         uint64_t max_store_bytes)
      : cache_(cache),
        pipelines_(pipelines),
        index_(cache.local(), log, ListIndex::HistoryBytesFor(max_store_bytes)) {}

  /// Gives `take` one page or more, until that returns false. Fails as Admin.List does, and then
  /// before any page.
  absl::Status List(const v1::ListRequest& given, const Grant& grant,
                    const std::function<bool(const v1::ListPage&)>& take);

  /// Nothing while the index is loading. For a large store the counts may be a second old.
  std::optional<v1::StoredShaders> Count(const Grant& grant);

  /// The name under which the grant's projects know an entry. Nothing if they do not.
  std::optional<v1::ListRow> RowOf(const Digest& key, const Grant& grant);

 private:
  using Clock = std::chrono::steady_clock;
  // Makes the row at a position of the list. Nothing if it has gone since.
  using MakeRow = std::function<std::optional<v1::ListRow>(size_t)>;

  static void Send(v1::ListPage page, size_t count, const MakeRow& make,
                   const std::function<bool(const v1::ListPage&)>& take);
  absl::StatusOr<absl::flat_hash_set<uint64_t>> PinnedKeys(const v1::ListRequest& request,
                                                           const Grant& grant) const;
  void ListPipelines(const v1::ListRequest& request, const Grant& grant,
                     const std::function<bool(const v1::ListPage&)>& take);
  bool has_device() const { return cache_.tools().device->may_have_device(); }

  const TieredCache& cache_;
  PipelineFarm& pipelines_;
  ListIndex index_;

  // The latest counts for all projects. They are used only while the index holds its tables still.
  v1::StoredShaders counts_;
  std::pair<uint64_t, bool> counted_for_;
  Clock::time_point counts_last_until_;
};

}  // namespace shadercache
