#include "server/cache/miss_diagnosis.h"

#include <algorithm>
#include <map>

#include <absl/strings/str_split.h>

#include "proto/conversions.h"
#include "proto/valid_utf8.h"
#include "server/cache/catalogue.h"

namespace shadercache {
namespace {

// One source can have thousands of permutations.
constexpr size_t kMostCompared = 16;
constexpr int kMostValues = 8;

using Values = std::vector<std::string>;

void ListOnlyIn(const Values& these, const Values& others,
                google::protobuf::RepeatedPtrField<std::string>& list) {
  for (const std::string& value : these) {
    if (list.size() < kMostValues && std::ranges::count(others, value) == 0)
      list.Add(ShortName(value));
  }
}

v1::MissReason Because(v1::MissCause cause, const std::optional<Digest>& nearest = std::nullopt) {
  v1::MissReason reason;
  reason.set_cause(cause);
  if (nearest) reason.set_nearest_key(nearest->bytes());
  return reason;
}

size_t DistanceOf(const v1::MissReason& reason) {
  size_t distance = 0;
  for (const v1::OptionChange& change : reason.changes())
    distance += std::max({1, change.was_size(), change.now_size()});
  return distance;
}

std::optional<v1::MissReason> ByOptions(EntryCache& cache, const ShaderRequest& request) {
  std::optional<v1::MissReason> nearest;
  for (const Digest& key :
       catalogue::OfInput(cache.store().view(), catalogue::TagOf(request.input), kMostCompared)) {
    const std::optional<internal::Entry> entry = cache.Peek(key);
    if (!entry || NameOf(entry->input()) != request.input) continue;
    v1::MissReason reason = Because(v1::MISS_CAUSE_OTHER_OPTIONS, key);
    for (v1::OptionChange& change : ChangesBetween(FromProto(entry->options()).value_or(Options()),
                                                   *FromProto(*request.options)))
      *reason.add_changes() = std::move(change);
    if (reason.changes().empty()) continue;
    if (!nearest || DistanceOf(reason) < DistanceOf(*nearest)) nearest = std::move(reason);
  }
  return nearest;
}

}  // namespace

std::vector<v1::OptionChange> ChangesBetween(const Options& was, const Options& now) {
  std::map<std::string, std::array<Values, 2>> options;
  for (const size_t side : {0, 1}) {
    for (const absl::string_view line :
         absl::StrSplit(Encode(side == 0 ? was : now), '\n', absl::SkipEmpty())) {
      const std::pair<std::string, std::string> option =
          absl::StrSplit(line, absl::MaxSplits('=', 1));
      options[option.first][side].push_back(option.second);
    }
  }
  std::vector<v1::OptionChange> changes;
  for (const auto& [option, values] : options) {
    if (values[0] == values[1]) continue;
    v1::OptionChange& change = changes.emplace_back();
    change.set_option(option);
    ListOnlyIn(values[0], values[1], *change.mutable_was());
    ListOnlyIn(values[1], values[0], *change.mutable_now());
  }
  return changes;
}

v1::MissReason DiagnoseMiss(const Toolset& tools, EntryCache& cache, const ShaderRequest& request,
                            const std::string& project, const std::string& name) {
  if (const std::optional<internal::Entry> entry = PeekEntry(tools, cache, request)) {
    if (!cache.FindWhole(request.KeyWith(entry->front_end())))
      return Because(v1::MISS_CAUSE_DAMAGED);
    const bool has_landed_since = EntryAnswers(tools, *entry, request.policy);
    return has_landed_since ? entry->miss() : Because(v1::MISS_CAUSE_UNCHECKED);
  }
  const Ledger ledger = cache.store().view();
  for (const std::string& front_end : tools.front_end_fingerprints) {
    if (absl::IsDataLoss(ledger.ReadRecord(request.KeyWith(front_end)).status()))
      return Because(v1::MISS_CAUSE_DAMAGED);
    if (const auto fate = ledger.FateOf(request.KeyWith(front_end)).value_or(std::nullopt))
      return Because(CauseOf(*fate));
  }
  for (const Digest& key : catalogue::OfRequest(ledger, request.input, request.request_id)) {
    // The default's refusal of a module as too new is only the way to this request.
    if (const auto entry = cache.Peek(key);
        entry && RequestIdOf(*entry) == request.request_id && !IsTooNew(*entry))
      return Because(v1::MISS_CAUSE_NEW_TOOLCHAIN, key);
  }
  if (std::optional<v1::MissReason> reason = ByOptions(cache, request)) return *std::move(reason);
  const std::optional<uint64_t> lately = cache.names().InputOf(project, name);
  for (const Digest& key : lately ? catalogue::OfInput(ledger, *lately, 1)
                                  : catalogue::Named(ledger, project, name, 1)) {
    if (const auto entry = cache.Peek(key); entry && NameOf(entry->input()) != request.input)
      return Because(v1::MISS_CAUSE_NEW_BYTES, key);
  }
  return Because(v1::MISS_CAUSE_NEW_SHADER);
}

}  // namespace shadercache
