#include "server/cache/entry_index.h"

#include <algorithm>
#include <bit>

#include "proto/conversions.h"
#include "proto/valid_utf8.h"
#include "server/cache/evidence.h"
#include "server/cache/verdict.h"

namespace shadercache::entry_index {
namespace {

// It is stored. Every other tag is a hash, or the 1 that version 0.1 ranked by cost.
constexpr uint64_t kFaultTag = 2;

constexpr size_t kMaxObstacleBytes = 120;
constexpr size_t kMostToolchains = 8;

std::vector<Digest> OrNone(absl::StatusOr<std::vector<Digest>> keys) {
  return std::move(keys).value_or(std::vector<Digest>());
}

}  // namespace

uint64_t TagOf(const Digest& digest) {
  uint64_t start = 0;
  for (const unsigned char byte : digest.view().substr(0, 8)) start = start << 8 | byte;
  return start;
}

uint64_t TagOf(std::string_view project, std::string_view name) {
  if (name.starts_with("./")) name.remove_prefix(2);
  return std::rotl(IdOfProject(project), 1) ^ Xxh3(name);
}

internal::EntrySummary SummaryOf(const internal::Entry& entry) {
  internal::EntrySummary summary;
  summary.set_project(entry.project());
  summary.set_made_at(entry.made_at());
  summary.set_micros(CostOf(entry).micros);
  summary.set_input_bytes(entry.input().size_bytes());
  summary.set_made_for_source(entry.made_for_source());
  internal::EntrySummary::Traits& traits = *summary.mutable_traits();
  traits.set_compiler(
      (IsAlias(entry) ? entry.target().front_end_report() : entry.report()).front_end());
  // A command that was refused has no report.
  if (!entry.compiler().empty()) traits.set_compiler(entry.compiler());
  if (IsAlias(entry)) summary.set_target(TagOf(TargetOf(entry)));
  if (IsAlias(entry) || RefusalFor(entry, v1::VERIFY_POLICY_BEST_EFFORT) != nullptr) return summary;
  const Selection selection = SelectForDisplay(entry);
  const v1::Evidence evidence = EvidenceOf(entry, selection.is_reference);
  traits.set_verdict(selection.verdict);
  traits.set_proof(evidence.proof());
  traits.set_smoke_test(evidence.smoke_test());
  traits.set_side_by_side(evidence.side_by_side());
  traits.set_is_faulty(entry.has_fault());
  if (selection.verdict == v1::VERDICT_VERIFIED) return summary;
  // What follows a colon is particular to the shader.
  const std::string_view reason =
      selection.reason.substr(0, std::min(selection.reason.find(": "), kMaxObstacleBytes));
  traits.set_obstacle(!entry.fault().culprit().empty() ? entry.fault().culprit()
                      : reason.empty()                 ? "verification was off"
                                                       : ValidUtf8(std::string(reason)));
  return summary;
}

IndexEntry IndexEntryOf(const internal::Entry& entry) {
  IndexEntry indexed{{{TagOf(NameOf(entry.input())), TagOf(RequestIdOf(entry))}}};
  indexed.summary = SummaryOf(entry).SerializeAsString();
  if (entry.has_fault()) indexed.tags.push_back({kFaultTag, entry.made_at()});
  // People look for it by its source's alias.
  if (entry.made_for_source()) return indexed;
  indexed.name = entry.name();
  if (!entry.name().empty())
    indexed.tags.push_back({TagOf(entry.project(), entry.name()), entry.made_at()});
  return indexed;
}

std::vector<Digest> OfInput(const Transaction& store, uint64_t input_tag, size_t limit) {
  return OrNone(store.KeysTagged(input_tag, limit));
}

std::vector<Digest> OfRequest(const Transaction& store, const Digest& input,
                              const Digest& request_id) {
  return OrNone(store.KeysTagged({TagOf(input), TagOf(request_id)}, kMostToolchains));
}

absl::Status ListRequests(const Transaction& store,
                          const std::function<void(uint64_t, const Digest&)>& visit) {
  return store.ScanIndex([&](const Digest& key, const IndexEntry& indexed) {
    if (!indexed.tags.empty()) visit(indexed.tags.front().rank, key);
    return true;
  });
}

std::vector<Digest> Named(const Transaction& store, const std::string& project,
                          const std::string& name, size_t limit) {
  return OrNone(store.KeysTagged(TagOf(project, name), limit));
}

std::vector<Digest> Faulty(const Transaction& store, size_t limit) {
  return OrNone(store.KeysTagged(kFaultTag, limit));
}

}  // namespace shadercache::entry_index
