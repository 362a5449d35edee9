#include "server/cache/catalogue.h"

#include <algorithm>
#include <bit>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "proto/conversions.h"
#include "server/cache/entry_cache.h"
#include "storage/note_names.h"

namespace shadercache::catalogue {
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

Card CardOf(const internal::Entry& entry) {
  Card card{{{TagOf(NameOf(entry.input())), TagOf(RequestIdOf(entry))}}};
  // People know it by its source's entry.
  if (entry.made_for_source()) return card;
  card.caption = entry.name();
  if (!entry.name().empty())
    card.tags.push_back({TagOf(entry.project(), entry.name()), entry.made_at()});
  if (!entry.has_refusal()) card.tags.push_back({kCostTag, CostOf(entry).micros});
  if (entry.has_fault()) card.tags.push_back({kFaultTag, entry.made_at()});
  return card;
}

std::vector<Digest> OfInput(const Ledger& ledger, uint64_t input_tag, size_t limit) {
  return OrNone(ledger.KeysTagged(input_tag, limit));
}

std::vector<Digest> OfRequest(const Ledger& ledger, const Digest& input, const Digest& request_id) {
  return OrNone(ledger.KeysTagged({TagOf(input), TagOf(request_id)}, kMostToolchains));
}

absl::Status ListRequests(const Ledger& ledger,
                          const std::function<void(uint64_t, const Digest&)>& visit) {
  return ledger.ListCards([&](const Digest& key, const Card& card) {
    if (!card.tags.empty()) visit(card.tags.front().rank, key);
    return true;
  });
}

std::vector<Digest> Named(const Ledger& ledger, const std::string& project, const std::string& name,
                          size_t limit) {
  return OrNone(ledger.KeysTagged(TagOf(project, name), limit));
}

std::vector<Digest> Costliest(const Ledger& ledger, size_t limit) {
  return OrNone(ledger.KeysTagged(kCostTag, limit));
}

std::vector<Digest> Faulty(const Ledger& ledger, size_t limit) {
  return OrNone(ledger.KeysTagged(kFaultTag, limit));
}

std::vector<Digest> Search(const Ledger& ledger, const std::string& text, size_t limit) {
  const std::string wanted = absl::AsciiStrToLower(text);
  const bool is_hex =
      wanted.size() >= kLeastHexDigits && std::ranges::all_of(wanted, absl::ascii_isxdigit);
  const auto matches = [&](const Digest& key, const Card& card) {
    return absl::StrContains(absl::AsciiStrToLower(card.caption), wanted) ||
           (is_hex && (key.hex().starts_with(wanted) ||
                       (!card.tags.empty() &&
                        Digits(card.tags.front().id).starts_with(wanted.substr(0, 16)))));
  };
  std::vector<Digest> keys;
  ledger
      .ListCards([&](const Digest& key, const Card& card) {
        if (matches(key, card)) keys.push_back(key);
        return keys.size() < limit;
      })
      .IgnoreError();
  return keys;
}

}  // namespace shadercache::catalogue
