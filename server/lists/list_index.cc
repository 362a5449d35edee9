#include "server/lists/list_index.h"

#include "server/cache/entry_index.h"
#include "server/lists/entry_names.h"

namespace shadercache {
namespace {

constexpr std::chrono::milliseconds kCatchUpInterval(2000);
// Labels are never freed, so the tables are loaded anew once most could be unused.
constexpr size_t kSpareLabels = 100'000;

size_t RowsIn(const ListIndex::Tables& tables) {
  size_t rows = tables.shaders.rows().size() + tables.shaders.count_of_names();
  for (const auto& side : tables.requests.blocks()) {
    for (const RequestTable::Block& block : side) rows += block.rows.size();
  }
  return rows;
}

void ApplyNames(ListIndex::Tables& tables, const Digest& key, const RecordNames& names) {
  ShaderTable::Labels labels;
  for (const RecordName& each : names)
    labels.push_back(&tables.labels.Intern(each.project, each.name));
  tables.shaders.SetNames(entry_index::TagOf(key), std::move(labels));
}

}  // namespace

uint64_t ListIndex::HistoryBytesFor(uint64_t max_store_bytes) {
  return std::min<uint64_t>(max_store_bytes / 50, 128 * kMiB);
}

ListIndex::ListIndex(EntryCache& cache, RequestLog& log, uint64_t max_history_bytes)
    : cache_(cache), log_(log), max_history_bytes_(max_history_bytes) {
  const auto note = [this](const Digest& key, auto change) {
    const MutexLock lock(changes_mutex_);
    changes_.emplace_back(key, std::move(change));
  };
  cache_.store().WatchIndex({note, note, [this] { is_stale_ = true; }});
  thread_.Start([this] {
    Maintain();
    return kCatchUpInterval;
  });
}

ListIndex::~ListIndex() {
  is_closing_ = true;
  thread_.Stop();
  cache_.store().WatchIndex({});
  const MutexLock lock(mutex_);
  if (tables_ != nullptr) CatchUp();
}

void ListIndex::Apply(Tables& tables, const Digest& key, const IndexEntry* indexed) const {
  const uint64_t short_key = entry_index::TagOf(key);
  if (indexed == nullptr || indexed->tags.empty()) return tables.shaders.Erase(short_key);
  internal::EntrySummary summary;
  if (indexed->summary.empty() || !summary.ParseFromString(indexed->summary)) {
    // Version 0.1 wrote none.
    const std::optional<internal::Entry> entry = cache_.Read(key);
    if (!entry) return;
    summary = entry_index::SummaryOf(*entry);
  }
  tables.shaders.Put(
      short_key, indexed->tags.front().id,
      summary.made_for_source() ? nullptr : &tables.labels.Intern(summary.project(), indexed->name),
      summary);
}

void ListIndex::ApplyChanges() {
  MutexLock lock(changes_mutex_);
  const std::vector<Change> changes = std::exchange(changes_, {});
  lock.Unlock();
  for (const auto& [key, change] : changes) {
    if (const auto* const indexed = std::get_if<std::optional<IndexEntry>>(&change)) {
      Apply(*tables_, key, *indexed ? &**indexed : nullptr);
    } else if (const auto* const names = std::get_if<RecordNames>(&change)) {
      ApplyNames(*tables_, key, *names);
    }
  }
  if (!changes.empty()) tables_->version = ++version_;
}

void ListIndex::CatchUp() {
  // Requests are taken first, so that their entries are among the changes.
  std::vector<internal::RequestRecord> records = log_.Take();
  ApplyChanges();
  StoreNewNames(records, tables_->shaders, cache_.store()).IgnoreError();
  ApplyChanges();
  tables_->requests.Append(std::move(records));
}

void ListIndex::Maintain() {
  MutexLock lock(mutex_);
  if (tables_ != nullptr) {
    CatchUp();
    if (tables_->labels.size() > 2 * RowsIn(*tables_) + kSpareLabels) is_stale_ = true;
  }
  if (!is_stale_.exchange(false)) return;
  tables_ = nullptr;
  lock.Unlock();

  // What changes during the scan is applied after it.
  auto tables = std::make_shared<Tables>(cache_.store(), max_history_bytes_);
  const auto add = [&](const Digest& key, const IndexEntry& indexed) {
    Apply(*tables, key, &indexed);
    return !is_closing_;
  };
  cache_.store().view().ScanIndex(add).IgnoreError();
  cache_.store().view().ScanNames(std::bind_front(ApplyNames, std::ref(*tables))).IgnoreError();
  tables->requests.Load(is_closing_);
  lock.Lock();
  if (is_closing_) return;
  tables->version = ++version_;
  tables_ = std::move(tables);
  loaded_.notify_all();
}

absl::StatusOr<std::shared_ptr<const void>> ListIndex::Read(
    std::chrono::milliseconds patience, absl::FunctionRef<void(const Tables&)> read) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  const MutexLock lock(mutex_);
  while (tables_ == nullptr) {
    if (loaded_.wait_until(mutex_, deadline) == std::cv_status::timeout && tables_ == nullptr)
      return absl::UnavailableError("the daemon is still reading its index; try again in a moment");
  }
  CatchUp();
  read(*tables_);
  return tables_;
}

}  // namespace shadercache
