#include "server/cache/purge.h"

#include "base/status_macros.h"
#include "server/cache/verdict.h"
#include "storage/sortable_hex.h"

namespace shadercache {
namespace {

constexpr size_t kEntriesPerPurgeStep = 1024;
constexpr int kMaxExamples = 20;
// In the journal, each purge by filter; and in the cache's metadata, the name of the latest.
constexpr char kRulePrefix[] = "purge/";
constexpr char kLastRuleApplied[] = "purge-applied";
// How far the clocks of two daemons may differ.
constexpr uint64_t kSkewSeconds = 60;

bool CameAfter(const internal::PurgeRule& rule, const internal::Entry& entry, bool by_one_clock) {
  const internal::LogPosition& known = entry.fleet_position();
  if (rule.has_position() && known.log() == rule.position().log() &&
      known.number() >= rule.position().number())
    return true;
  // A purge by key must not depend on clocks.
  return rule.request().keys().empty() &&
         entry.made_at() >
             rule.asked_at() + (by_one_clock || !entry.has_fleet_position() ? 0 : kSkewSeconds);
}

class Purge {
 public:
  Purge(EntryCache& cache, const internal::PurgeRule& rule, const PurgeProgress& progress)
      : cache_(cache), rule_(rule), progress_(progress) {
    if (request_.has_project()) project_ = IdOfProject(request_.project());
    for (const v1::Invalidation& line : rule.invalidations())
      lines_from_fleet_[Digest::Trusted(line.key())] = line;
  }

  const v1::PurgeCounts& counts() const { return counts_; }
  const std::vector<v1::Invalidation>& named_lines() const { return named_lines_; }

  absl::Status OfNamedKeys() {
    std::set<Digest> keys;
    for (const std::string& bytes : request_.keys()) {
      ASSIGN_OR_RETURN(const std::vector<Digest> aliases,
                       store_.view().AliasesOf(Digest::Trusted(bytes)));
      keys.insert(Digest::Trusted(bytes));
      keys.insert(aliases.begin(), aliases.end());
    }
    ASSIGN_OR_RETURN(const std::vector<Digest> removed, cache_.RemovedAliasesOf(keys));
    keys.insert(removed.begin(), removed.end());
    for (const auto& [key, line] : lines_from_fleet_) keys.insert(key);
    for (const CachedEntry& ready : cache_.OnlyInMemory()) {
      if (keys.erase(ready->key()) > 0 || IsAlias(ready->entry()))
        RETURN_IF_ERROR(ConsiderInMemory(*ready));
    }
    for (const Digest& key : keys) {
      ASSIGN_OR_RETURN(const std::optional<AccessStats> stats, store_.view().StatsOf(key));
      RETURN_IF_ERROR(stats ? ConsiderStored(key, *stats) : ConsiderAbsent(key));
    }
    return Flush();
  }

  absl::Status OfAllKeys() {
    for (const CachedEntry& ready : cache_.OnlyInMemory())
      RETURN_IF_ERROR(ConsiderInMemory(*ready));
    // Aliases first, since a filter on the verdict needs their targets.
    for (const bool wants_aliases : {true, false}) {
      if (wants_aliases && request_.verdicts().empty()) continue;
      absl::Status status;
      RETURN_IF_ERROR(store_.view().ScanStats([&](const Digest& key, const AccessStats& stats) {
        const bool is_due =
            request_.verdicts().empty() ||
            store_.view().TargetOf(key).value_or(std::nullopt).has_value() == wants_aliases;
        return !is_due || (status = ConsiderStored(key, stats)).ok();
      }));
      RETURN_IF_ERROR(status);
    }
    return Flush();
  }

 private:
  absl::Status ConsiderStored(const Digest& key, const AccessStats& stats) {
    if (project_ && std::ranges::count(stats.projects, *project_) == 0) return Step();
    const std::optional<internal::Entry> entry = cache_.Read(key);
    return entry ? Consider(key, *entry, /*is_shared=*/project_ && stats.projects.size() > 1)
                 : Step();
  }

  absl::Status ConsiderInMemory(const ReadyEntry& ready) {
    if (project_ && ready.entry().project() != request_.project()) return Step();
    return Consider(ready.key(), ready.entry(), /*is_shared=*/false);
  }

  absl::Status Consider(const Digest& key, const internal::Entry& entry, bool is_shared) {
    const CachedEntry target =
        IsAlias(entry) && !request_.verdicts().empty() ? cache_.Find(key).target : nullptr;
    const internal::Entry* shader = !IsAlias(entry)     ? &entry
                                    : target != nullptr ? &target->entry()
                                                        : nullptr;
    if (!MatchesPurge(rule_, key, entry, shader,
                      /*by_one_clock=*/rule_.store() == cache_.data().identity()))
      return Step();
    if (PinsProtect(cache_.data().pins().PinsOn(key), request_)) {
      counts_.set_pinned(counts_.pinned() + 1);
    } else if (is_shared) {
      counts_.set_shared(counts_.shared() + 1);
      shared_.push_back(key);
    } else {
      Take(InvalidationOf(key, entry),
           project_ ? NameWithin(request_.project(), key, entry) : entry.name());
    }
    return Step();
  }

  // Engines' local caches and packs may hold what the store no longer does.
  absl::Status ConsiderAbsent(const Digest& key) {
    const bool is_own_purge_from_fleet_log =
        rule_.has_position() && rule_.store() == cache_.data().identity();
    if (is_own_purge_from_fleet_log) return Step();
    if (PinsProtect(cache_.data().pins().PinsOn(key), request_)) {
      counts_.set_pinned(counts_.pinned() + 1);
      return Step();
    }
    v1::Invalidation line;
    line.set_key(key.bytes());
    const std::optional<EntryCache::Removal> removal = cache_.RemovalOf(key);
    const bool is_remembered = removal && removal->request_id;
    // Of these filters, a tombstone can answer only for the project.
    const bool passes_filters = request_.toolchain().empty() && request_.verdicts().empty() &&
                                request_.older_than_seconds() == 0 &&
                                (!project_ || (is_remembered && removal->project == *project_));
    if (const auto known = lines_from_fleet_.find(key); known != lines_from_fleet_.end()) {
      Take(known->second, "");
    } else if (is_remembered && passes_filters) {
      line.set_request_id(removal->request_id->bytes());
      Take(std::move(line), "");
    } else if (!rule_.has_position()) {
      counts_.add_unknown_keys(key.bytes());
      if (passes_filters) lines_.push_back(std::move(line));
    }
    return Step();
  }

  void Take(v1::Invalidation line, const std::string& name) {
    counts_.set_purged(counts_.purged() + 1);
    if (counts_.examples_size() < kMaxExamples && std::ranges::count(counts_.examples(), name) == 0)
      counts_.add_examples(name.empty() ? Digest::Trusted(line.key()).hex() : name);
    lines_.push_back(std::move(line));
  }

  absl::Status Step() { return ++steps_ % kEntriesPerPurgeStep == 0 ? Flush() : absl::OkStatus(); }

  absl::Status Flush() {
    std::vector<v1::Invalidation> lines = std::exchange(lines_, {});
    const std::vector<Digest> shared = std::exchange(shared_, {});
    std::vector<Digest> keys;
    for (v1::Invalidation& line : lines) {
      line.set_swept(request_.keys().empty());
      line.set_reason("it was purged");
      keys.push_back(Digest::Trusted(line.key()));
      if (!line.swept()) named_lines_.push_back(line);
    }
    if (!request_.dry_run()) {
      RETURN_IF_ERROR(cache_.data().revocations().Add(std::move(lines), Origin::kThisDaemon));
      // The lines of a purge by key stay for good, so that one holds even if a full disk keeps its
      // entries.
      if (const absl::Status erased = cache_.Erase(keys); request_.keys().empty() && !keys.empty())
        RETURN_IF_ERROR(erased);
      if (!shared.empty())
        RETURN_IF_ERROR(store_.Change([&](Transaction& transaction) {
          for (const Digest& key : shared)
            RETURN_IF_ERROR(transaction.ForgetProject(key, *project_));
          return absl::OkStatus();
        }));
    }
    return progress_(counts_) ? absl::OkStatus() : absl::CancelledError();
  }

  EntryCache& cache_;
  Store& store_ = cache_.store();
  const internal::PurgeRule& rule_;
  const v1::PurgeRequest& request_ = rule_.request();
  const PurgeProgress& progress_;
  std::optional<ProjectId> project_;
  std::map<Digest, v1::Invalidation> lines_from_fleet_;

  size_t steps_ = 0;
  v1::PurgeCounts counts_;
  std::vector<v1::Invalidation> named_lines_;
  // Since the last flush.
  std::vector<v1::Invalidation> lines_;
  std::vector<Digest> shared_;
};

// The cache remembers the name of the latest rule that it has been through.
absl::Status MarkApplied(Store& store, const std::string& name) {
  return store.Change(
      [&](Transaction& transaction) { return transaction.SetMetadata(kLastRuleApplied, name); });
}

absl::Status RecordRule(EntryCache& cache, const internal::PurgeRule& rule) {
  Journal& journal = cache.data().journal();
  const std::string bytes = rule.SerializeAsString();
  // The hash tells apart two purges that end at once.
  const std::string name = SortableHex(journal.sequence()) + SortableHex(Xxh3(bytes));
  RETURN_IF_ERROR(journal.Write({{kRulePrefix + name, bytes}}));
  // Without the mark the next start applies the rule again, which takes nothing newer.
  MarkApplied(cache.store(), name).IgnoreError();
  return absl::OkStatus();
}

}  // namespace

absl::Status ApplyMissedPurges(EntryCache& cache) {
  const std::string applied = cache.store().view().ReadMetadata(kLastRuleApplied).value_or("");
  const PurgeProgress go_on = [](const v1::PurgeCounts&) { return true; };
  for (const auto& [name, bytes] : cache.data().journal().List(kRulePrefix, applied)) {
    if (internal::PurgeRule rule; rule.ParseFromString(bytes))
      RETURN_IF_ERROR(Purge(cache, rule, go_on).OfAllKeys());
    RETURN_IF_ERROR(MarkApplied(cache.store(), name));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::PurgeCounts> ApplyPurge(EntryCache& cache, internal::PurgeRule& rule,
                                           const PurgeProgress& progress) {
  // On a full disk the latest uses are not known, which must not stop a purge.
  cache.store().FlushTouches().IgnoreError();
  Purge purge(cache, rule, progress);
  RETURN_IF_ERROR(rule.request().keys().empty() ? purge.OfAllKeys() : purge.OfNamedKeys());
  if (rule.request().keys().empty() && !rule.request().dry_run())
    RETURN_IF_ERROR(RecordRule(cache, rule));
  if (!rule.has_position())
    rule.mutable_invalidations()->Assign(purge.named_lines().begin(), purge.named_lines().end());
  return purge.counts();
}

bool MatchesPurge(const internal::PurgeRule& rule, const Digest& key, const internal::Entry& entry,
                  const internal::Entry* shader, bool by_one_clock) {
  const v1::PurgeRequest& request = rule.request();
  const auto allows = [](const auto& list, const std::string& one) {
    return list.empty() || std::ranges::count(list, one) > 0;
  };
  const uint64_t age = rule.asked_at() - std::min(rule.asked_at(), entry.made_at());
  return !CameAfter(rule, entry, by_one_clock) &&
         (allows(request.keys(), key.bytes()) || allows(request.keys(), entry.target().key())) &&
         (request.verdicts().empty() ||
          (shader != nullptr && allows(request.verdicts(), VerdictNameOf(*shader)))) &&
         age >= request.older_than_seconds() &&
         (request.toolchain().empty() ||
          Digest::FromHex(request.toolchain()) == Digest::FromBytes(entry.fingerprint()));
}

bool PinsProtect(const std::vector<PinId>& pins, const v1::PurgeRequest& request) {
  return !request.force() && std::ranges::any_of(pins, [&](const PinId& pin) {
    return !request.has_project() || pin.project != IdOfProject(request.project());
  });
}

}  // namespace shadercache
