#include "server/cache/miss_diagnosis.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "proto/command/bundle.h"
#include "proto/valid_utf8.h"
#include "server/cache/entry_index.h"

namespace shadercache {
namespace {

// One source can have thousands of permutations.
constexpr size_t kMostCompared = 16;
// Each of these is read from the store.
constexpr size_t kMostCommandsCompared = 8;
constexpr int kMostValues = 8;

using OptionValues = std::vector<std::string>;

void ListOnlyIn(const OptionValues& these, const OptionValues& others,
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

void AddChange(const char* option, const OptionValues& was, const OptionValues& now,
               v1::MissReason& reason) {
  if (was == now) return;
  v1::OptionChange& change = *reason.add_changes();
  change.set_option(option);
  ListOnlyIn(was, now, *change.mutable_was());
  ListOnlyIn(now, was, *change.mutable_now());
}

// Each flag with its values. Paths are left to the list of files.
OptionValues SettingsOf(const command::CommandLine& line) {
  OptionValues settings;
  for (const command::Argument& argument : line.arguments) {
    if (argument.role == command::Role::kIncludeFolder) continue;
    settings.push_back(
        IsOutput(argument.role)
            ? argument.flag
            : absl::StrJoin(command::CommandLine{.arguments = {argument}}.ToWords(), " "));
  }
  return settings;
}

void ListFilesUnlike(const command::Bundle& these, const command::Bundle& others,
                     google::protobuf::RepeatedPtrField<std::string>& list) {
  for (const auto& [path, bytes] : these.files) {
    const auto other = others.files.find(path);
    if (list.size() < kMostValues && (other == others.files.end() || other->second != bytes))
      list.Add(ShortName(path));
  }
}

void AddChanges(const command::Bundle& was, const command::Bundle& now, v1::MissReason& reason) {
  AddChange("compiler", {was.identity}, {now.identity}, reason);
  AddChange("output", {was.is_exact ? "exact" : "proved"}, {now.is_exact ? "exact" : "proved"},
            reason);
  AddChange("argument", SettingsOf(was.line), SettingsOf(now.line), reason);
  if (was.files == now.files) return;
  v1::OptionChange& change = *reason.add_changes();
  change.set_option("file");
  ListFilesUnlike(was, now, *change.mutable_was());
  ListFilesUnlike(now, was, *change.mutable_now());
}

}  // namespace

v1::MissCause CauseOf(RemovalCause cause) {
  return cause == RemovalCause::kPurged    ? v1::MISS_CAUSE_PURGED
         : cause == RemovalCause::kDamaged ? v1::MISS_CAUSE_DAMAGED
                                           : v1::MISS_CAUSE_EVICTED;
}

std::vector<v1::OptionChange> ChangesBetween(const Options& was, const Options& now) {
  std::map<std::string, std::array<OptionValues, 2>> options;
  for (const size_t side : {0, 1}) {
    for (const absl::string_view line :
         absl::StrSplit(Encode(side == 0 ? was : now), '\n', absl::SkipEmpty())) {
      const std::pair<std::string, std::string> option =
          absl::StrSplit(line, absl::MaxSplits('=', 1));
      options[option.first][side].push_back(option.second);
    }
  }
  v1::MissReason reason;
  for (const auto& [option, values] : options)
    AddChange(option.c_str(), values[0], values[1], reason);
  return {reason.changes().begin(), reason.changes().end()};
}

v1::MissReason MissDiagnosis::Diagnose(const ShaderRequest& request, const std::string& project,
                                       const std::string& name, std::string_view input) const {
  std::optional<v1::MissReason> reason = ByOwnKey(request);
  if (!reason) reason = ByToolchain(request);
  if (!reason) reason = ByOptions(request);
  if (!reason && KindOf(input) == InputKind::kCommand) reason = ByCommand(input, project, name);
  if (!reason) reason = ByName(request, project, name);
  return reason.value_or(Because(v1::MISS_CAUSE_NEW_SHADER));
}

std::optional<v1::MissReason> MissDiagnosis::ByOwnKey(const ShaderRequest& request) const {
  EntryCache& local = cache_.local();
  const ResolvedEntry found = cache_.Peek(request);
  if (found) {
    if (!cache_.policy().IsLive(found)) return Because(v1::MISS_CAUSE_PURGED);
    if (!local.Load(found.target->key())) return Because(v1::MISS_CAUSE_DAMAGED);
    const bool was_made_since = cache_.policy().Decide(found, request.policy).is_final();
    return was_made_since ? found.named().entry().miss() : Because(v1::MISS_CAUSE_UNCHECKED);
  }
  for (const std::string& front_end : cache_.tools().front_end_fingerprints) {
    const Digest key =
        found.alias != nullptr ? TargetOf(found.alias->entry()) : request.KeyWith(front_end);
    if (absl::IsDataLoss(local.store().Get(key).status())) return Because(v1::MISS_CAUSE_DAMAGED);
    if (const auto removal = local.RemovalOf(key)) return Because(CauseOf(removal->cause));
  }
  return found.alias != nullptr ? std::optional(Because(v1::MISS_CAUSE_EVICTED)) : std::nullopt;
}

std::optional<v1::MissReason> MissDiagnosis::ByToolchain(const ShaderRequest& request) const {
  for (const Digest& key :
       entry_index::OfRequest(cache_.local().store().view(), request.input, request.request_id)) {
    // The default toolchain's refusal of a module as too new is only the way to this request.
    if (const ResolvedEntry other = cache_.local().Peek(key);
        other && RequestIdOf(other.named().entry()) == request.request_id &&
        !IsTooNew(other.entry()))
      return Because(v1::MISS_CAUSE_NEW_TOOLCHAIN, key);
  }
  return std::nullopt;
}

std::optional<v1::MissReason> MissDiagnosis::ByOptions(const ShaderRequest& request) const {
  std::optional<v1::MissReason> nearest;
  for (const Digest& key : entry_index::OfInput(cache_.local().store().view(),
                                                entry_index::TagOf(request.input), kMostCompared)) {
    const std::optional<internal::Entry> other = cache_.local().Read(key);
    if (!other || NameOf(other->input()) != request.input) continue;
    v1::MissReason reason = Because(v1::MISS_CAUSE_OTHER_OPTIONS, key);
    for (v1::OptionChange& change : ChangesBetween(FromProto(other->options()).value_or(Options()),
                                                   *FromProto(*request.options)))
      *reason.add_changes() = std::move(change);
    if (reason.changes().empty()) continue;
    if (!nearest || DistanceOf(reason) < DistanceOf(*nearest)) nearest = std::move(reason);
  }
  return nearest;
}

std::optional<v1::MissReason> MissDiagnosis::ByName(const ShaderRequest& request,
                                                    const std::string& project,
                                                    const std::string& name) const {
  const Transaction store = cache_.local().store().view();
  const uint64_t tag = entry_index::TagOf(project, name);
  const RecentName& recent = recent_names_[tag % recent_names_.size()];
  for (const Digest& key : recent.name == tag ? entry_index::OfInput(store, recent.input, 1)
                                              : entry_index::Named(store, project, name, 1)) {
    if (const auto other = cache_.local().Read(key);
        other && NameOf(other->input()) != request.input)
      return Because(v1::MISS_CAUSE_NEW_BYTES, key);
  }
  return std::nullopt;
}

// One name can stand for many permutations, so this looks for the command that differs least.
std::optional<v1::MissReason> MissDiagnosis::ByCommand(std::string_view input,
                                                       const std::string& project,
                                                       const std::string& name) const {
  EntryCache& local = cache_.local();
  const Transaction store = local.store().view();
  std::vector<Digest> keys = entry_index::Named(store, project, name, kMostCommandsCompared);
  const uint64_t tag = entry_index::TagOf(project, name);
  if (const RecentName& recent = recent_names_[tag % recent_names_.size()]; recent.name == tag) {
    for (const Digest& key : entry_index::OfInput(store, recent.input, 1))
      keys.insert(keys.begin(), key);
  }
  if (keys.empty()) return std::nullopt;
  const absl::StatusOr<command::Bundle> now = command::Decode(input);
  std::optional<v1::MissReason> nearest;
  for (const Digest& key : keys) {
    const std::optional<internal::Entry> other = local.Read(key);
    const auto bytes = other ? local.FindBlob(NameOf(other->input())) : nullptr;
    if (bytes == nullptr || *bytes == input) continue;
    const absl::StatusOr<command::Bundle> was = command::Decode(*bytes);
    if (!was.ok() || !now.ok()) continue;
    v1::MissReason reason = Because(v1::MISS_CAUSE_NEW_BYTES, key);
    AddChanges(*was, *now, reason);
    if (!nearest || DistanceOf(reason) < DistanceOf(*nearest)) nearest = std::move(reason);
  }
  return nearest;
}

void MissDiagnosis::NoteName(std::string_view project, std::string_view name, const Digest& input) {
  if (name.empty()) return;
  const uint64_t tag = entry_index::TagOf(project, name);
  RecentName& recent = recent_names_[tag % recent_names_.size()];
  recent.input.store(entry_index::TagOf(input), std::memory_order_relaxed);
  recent.name.store(tag, std::memory_order_release);
}

}  // namespace shadercache
