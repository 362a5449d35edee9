#include "server/cache/entry_index.h"

#include <algorithm>
#include <bit>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "proto/conversions.h"
#include "storage/sortable_hex.h"

namespace shadercache::entry_index {
namespace {

// These are stored. Every other tag is a hash.
constexpr uint64_t kCostTag = 1;
constexpr uint64_t kFaultTag = 2;

// Fewer would match by chance, and hide the names that do.
constexpr size_t kLeastHexDigits = 6;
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
  return std::rotl(IdOfProject(project), 1) ^ StableHash(name);
}

IndexEntry IndexEntryOf(const internal::Entry& entry, const internal::Entry* target) {
  IndexEntry indexed{{{TagOf(NameOf(entry.input())), TagOf(RequestIdOf(entry))}}};
  if (entry.has_fault()) indexed.tags.push_back({kFaultTag, entry.made_at()});
  // People look for it by its source's alias.
  if (entry.made_for_source()) return indexed;
  indexed.name = entry.name();
  if (!entry.name().empty())
    indexed.tags.push_back({TagOf(entry.project(), entry.name()), entry.made_at()});
  if (entry.has_refusal() || (target != nullptr && target->has_refusal())) return indexed;
  indexed.tags.push_back(
      {kCostTag, CostOf(entry).micros + (target != nullptr ? CostOf(*target).micros : 0)});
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

std::vector<Digest> Costliest(const Transaction& store, size_t limit) {
  return OrNone(store.KeysTagged(kCostTag, limit));
}

std::vector<Digest> Faulty(const Transaction& store, size_t limit) {
  return OrNone(store.KeysTagged(kFaultTag, limit));
}

std::vector<Digest> Search(const Transaction& store, const std::string& text, size_t limit) {
  const std::string wanted = absl::AsciiStrToLower(text);
  const bool is_hex =
      wanted.size() >= kLeastHexDigits && std::ranges::all_of(wanted, absl::ascii_isxdigit);
  const auto matches = [&](const Digest& key, const IndexEntry& indexed) {
    return absl::StrContains(absl::AsciiStrToLower(indexed.name), wanted) ||
           (is_hex && (key.hex().starts_with(wanted) ||
                       (!indexed.tags.empty() &&
                        SortableHex(indexed.tags.front().id).starts_with(wanted.substr(0, 16)))));
  };
  std::vector<Digest> keys;
  store
      .ScanIndex([&](const Digest& key, const IndexEntry& indexed) {
        if (matches(key, indexed)) keys.push_back(key);
        return keys.size() < limit;
      })
      .IgnoreError();
  return keys;
}

}  // namespace shadercache::entry_index
