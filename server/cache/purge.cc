#include "server/cache/purge.h"

#include <algorithm>
#include <set>

#include "base/status_macros.h"
#include "proto/conversions.h"

namespace shadercache {
namespace {

constexpr size_t kEntriesAtOnce = 1024;
constexpr int kMaxExamples = 20;
// How far the clocks of two daemons may differ.
constexpr uint64_t kSkewSeconds = 60;
constexpr char kRefused[] = "refused";

bool IsVerdict(const std::string& name) {
  for (int verdict = v1::VERDICT_VERIFIED; verdict <= v1::Verdict_MAX; ++verdict) {
    if (name == Name(static_cast<v1::Verdict>(verdict))) return true;
  }
  return name == kRefused;
}

bool HasFilter(const v1::PurgeRequest& request) {
  return !request.keys().empty() || request.has_project() || !request.toolchain().empty() ||
         !request.verdicts().empty() || request.older_than_seconds() > 0;
}

bool CameAfter(const internal::PurgeRule& rule, const internal::Entry& entry, bool by_one_clock) {
  if (rule.has_position() && entry.fleet_position().log() == rule.position().log() &&
      entry.fleet_position().number() >= rule.position().number())
    return true;
  // A daemon that had not heard of it may have copied a new source's entry from the named one.
  return rule.request().keys().empty() &&
         entry.made_at() >
             rule.asked_at() + (by_one_clock || !entry.has_fleet_position() ? 0 : kSkewSeconds);
}

// By all but its project.
bool Matches(const internal::PurgeRule& rule, const Digest& key, const internal::Entry& entry) {
  const v1::PurgeRequest& request = rule.request();
  const auto allows = [](const auto& list, const std::string& one) {
    return list.empty() || std::ranges::count(list, one) > 0;
  };
  const uint64_t age = rule.asked_at() - std::min(rule.asked_at(), entry.made_at());
  const std::string verdict = RefusalFor(entry, v1::VERIFY_POLICY_BEST_EFFORT) != nullptr
                                  ? kRefused
                                  : Name(DecideForDisplay(entry).verdict);
  return (allows(request.keys(), key.bytes()) || allows(request.keys(), entry.target().key())) &&
         allows(request.verdicts(), verdict) && age >= request.older_than_seconds() &&
         (request.toolchain().empty() ||
          Digest::FromHex(request.toolchain()) == Digest::FromBytes(entry.fingerprint()));
}

class Sweep {
 public:
  Sweep(EntryCache& cache, const internal::PurgeRule& rule,
        const std::function<bool(const v1::PurgeCounts&)>& report)
      : cache_(cache), rule_(rule), report_(report) {
    if (request_.has_project()) project_ = IdOfProject(request_.project());
  }

  const v1::PurgeCounts& counts() const { return counts_; }

  absl::Status Consider(const Digest& key, const Use& use) {
    if (++considered_ % kEntriesAtOnce == 0) RETURN_IF_ERROR(Flush());
    if (project_ && std::ranges::count(use.projects, *project_) == 0) return absl::OkStatus();
    std::optional<internal::Entry> entry = cache_.Peek(key);
    const bool is_own = rule_.store() == cache_.store().identity();
    if (!entry || CameAfter(rule_, *entry, is_own) || !Matches(rule_, key, *entry))
      return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::vector<PinId> pins, cache_.store().view().PinsOn(key));
    if (AnyHolds(pins, request_)) {
      counts_.set_pinned(counts_.pinned() + 1);
    } else if (project_ && use.projects.size() > 1) {
      counts_.set_shared(counts_.shared() + 1);
      shared_.push_back(key);
    } else {
      counts_.set_purged(counts_.purged() + 1);
      if (counts_.examples_size() < kMaxExamples) counts_.add_examples(entry->name());
      doomed_.emplace_back(key, *std::move(entry));
    }
    return absl::OkStatus();
  }

  absl::Status Flush() {
    if (!request_.dry_run()) {
      RETURN_IF_ERROR(cache_.Purge(doomed_, !request_.keys().empty()));
      RETURN_IF_ERROR(cache_.store().Change([&](Ledger& ledger) {
        for (const Digest& key : shared_) RETURN_IF_ERROR(ledger.ForgetProject(key, *project_));
        return absl::OkStatus();
      }));
    }
    doomed_.clear();
    shared_.clear();
    return report_(counts_) ? absl::OkStatus() : absl::CancelledError();
  }

 private:
  EntryCache& cache_;
  const internal::PurgeRule& rule_;
  const v1::PurgeRequest& request_ = rule_.request();
  const std::function<bool(const v1::PurgeCounts&)>& report_;
  std::optional<ProjectId> project_;
  size_t considered_ = 0;
  v1::PurgeCounts counts_;
  std::vector<std::pair<Digest, internal::Entry>> doomed_;
  std::vector<Digest> shared_;
};

}  // namespace

absl::StatusOr<internal::PurgeRule> RuleFor(
    const Toolset& tools, const Store& store, v1::PurgeRequest request,
    const std::function<std::optional<internal::Entry>(const Digest&)>& find) {
  if (HaveUnknownFields(request))
    return absl::UnimplementedError(
        "the purge has a filter that the daemon does not know; upgrade that");
  if (!HasFilter(request) && !request.all())
    return absl::InvalidArgumentError("a purge needs a filter, or else \"all\"");
  if (!std::ranges::all_of(request.verdicts(), IsVerdict)) {
    return absl::InvalidArgumentError(
        "a verdict is verified, fallback, inconclusive, unsupported, skipped or refused");
  }
  ASSIGN_OR_RETURN(const ToolchainChoice toolchain, ChooseToolchain(tools, request.toolchain()));
  if (!request.toolchain().empty()) request.set_toolchain(toolchain.fingerprint.hex());
  const std::vector<std::string> named(request.keys().begin(), request.keys().end());
  for (const std::string& bytes : named) {
    const std::optional<Digest> key = Digest::FromBytes(bytes);
    if (!key || named.size() > kMaxBatchItems)
      return absl::InvalidArgumentError("a purge takes at most 1024 keys, of 32 bytes");
    // Else a source would be copied straight back from the SPIR-V that somebody wants gone.
    if (const auto entry = find(*key); entry && entry->has_target())
      request.add_keys(entry->target().key());
  }
  internal::PurgeRule rule;
  *rule.mutable_request() = std::move(request);
  rule.set_asked_at(UnixSeconds());
  rule.set_store(store.identity());
  return rule;
}

absl::StatusOr<v1::PurgeCounts> Purge(EntryCache& cache, const internal::PurgeRule& rule,
                                      const std::function<bool(const v1::PurgeCounts&)>& report) {
  RETURN_IF_ERROR(cache.store().FlushTouches());
  const Ledger ledger = cache.store().view();
  std::set<Digest> keys;
  for (const std::string& bytes : rule.request().keys()) {
    const Digest key = Digest::Trusted(bytes);
    ASSIGN_OR_RETURN(const std::vector<Digest> copies, ledger.CopiesOf(key));
    keys.insert(key);
    keys.insert(copies.begin(), copies.end());
  }
  Sweep sweep(cache, rule, report);
  for (const Digest& key : keys) {
    ASSIGN_OR_RETURN(const std::optional<Use> use, ledger.UseOf(key));
    if (use) RETURN_IF_ERROR(sweep.Consider(key, *use));
  }
  if (keys.empty()) {
    absl::Status status;
    RETURN_IF_ERROR(ledger.ListUses([&](const Digest& key, const Use& use) {
      return (status = sweep.Consider(key, use)).ok();
    }));
    RETURN_IF_ERROR(status);
  }
  RETURN_IF_ERROR(sweep.Flush());
  return sweep.counts();
}

bool MatchesShared(const internal::PurgeRule& rule, const Digest& key,
                   const internal::Entry& entry) {
  return (!rule.request().has_project() || entry.project() == rule.request().project()) &&
         !CameAfter(rule, entry, /*by_one_clock=*/false) && Matches(rule, key, entry);
}

bool AnyHolds(const std::vector<PinId>& pins, const v1::PurgeRequest& request) {
  return !request.force() && std::ranges::any_of(pins, [&](const PinId& pin) {
    return !request.has_project() || pin.project != IdOfProject(request.project());
  });
}

}  // namespace shadercache
