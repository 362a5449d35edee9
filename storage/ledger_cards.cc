// The part of the ledger that finds records by other things than their keys, and remembers what
// became of those that have gone.

#include "base/status_macros.h"
#include "storage/ledger.h"
#include "storage/ledger_rows.h"

namespace shadercache {
namespace {

using namespace rows;

constexpr uint64_t kCardOverhead = 40;
constexpr uint64_t kTagOverhead = 56;
constexpr uint64_t kFateOverhead = 48;

// The rank is inverted, so that the highest comes first.
std::string RowOf(const Card::Tag& tag) { return kTagged + Pack({tag.id, ~tag.rank}); }
std::string FateRowOf(std::string_view key) { return kFate + std::string(key.substr(0, 8)); }

Card DecodeCard(std::string_view bytes) {
  Card card;
  const size_t tags = bytes.empty() ? 0 : static_cast<unsigned char>(bytes.front());
  bytes.remove_prefix(bytes.empty() ? 0 : 1);
  for (size_t i = 0; i < tags; ++i)
    card.tags.push_back({Unpack(bytes, 2 * i), Unpack(bytes, 2 * i + 1)});
  card.caption = bytes.substr(std::min(16 * tags, bytes.size()));
  return card;
}

}  // namespace

void Ledger::SetCard(const Digest& key, const Card& card) {
  std::string bytes = {static_cast<char>(card.tags.size())};
  for (const Card::Tag& tag : card.tags) {
    bytes += Pack({tag.id, tag.rank});
    changes_[RowOf(tag) + key.bytes()] = "";
  }
  bytes += card.caption;
  totals_.bytes += kCardOverhead + bytes.size() + card.tags.size() * kTagOverhead;
  changes_[Key(kCard, key)] = std::move(bytes);
}

absl::StatusOr<std::optional<Card>> Ledger::CardOf(const Digest& key) const {
  ASSIGN_OR_RETURN(const std::string bytes, Get(Key(kCard, key)));
  return bytes.empty() ? std::nullopt : std::optional(DecodeCard(bytes));
}

absl::Status Ledger::DropCard(const Digest& key) {
  ASSIGN_OR_RETURN(const std::string bytes, Get(Key(kCard, key)));
  if (bytes.empty()) return absl::OkStatus();
  const Card card = DecodeCard(bytes);
  for (const Card::Tag& tag : card.tags) changes_[RowOf(tag) + key.bytes()] = std::nullopt;
  totals_.bytes -= kCardOverhead + bytes.size() + card.tags.size() * kTagOverhead;
  changes_[Key(kCard, key)] = std::nullopt;
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Digest>> Ledger::KeysTagged(uint64_t id, size_t limit) const {
  return ListDigests(kTagged + Pack({id}), limit);
}

absl::StatusOr<std::vector<Digest>> Ledger::KeysTagged(const Card::Tag& tag, size_t limit) const {
  return ListDigests(RowOf(tag), limit);
}

absl::Status Ledger::ListCards(const std::function<bool(const Digest&, const Card&)>& visit) const {
  return database_.Scan({kCard}, {kCard}, [&](const auto& key, const auto& value) {
    return visit(DigestAt(key, 1), DecodeCard(value));
  });
}

void Ledger::NoteFate(const Digest& key, Fate fate) {
  const uint64_t number = totals_.fates_noted++;
  changes_[FateRowOf(key.view())] = Pack({number, static_cast<uint64_t>(fate)});
  changes_[kFateOrder + Pack({number})] = key.bytes().substr(0, 8);
  totals_.bytes += kFateOverhead;
}

absl::StatusOr<std::optional<Fate>> Ledger::FateOf(const Digest& key) const {
  ASSIGN_OR_RETURN(const std::string bytes, Get(FateRowOf(key.view())));
  return bytes.empty() ? std::nullopt : std::optional(static_cast<Fate>(Unpack(bytes, 1)));
}

absl::Status Ledger::ForgetFatesBeyond(uint64_t bytes) {
  while ((totals_.fates_noted - totals_.fates_forgotten) * kFateOverhead > bytes) {
    const uint64_t number = totals_.fates_forgotten++;
    const std::string order = kFateOrder + Pack({number});
    ASSIGN_OR_RETURN(const std::string key, Get(order));
    ASSIGN_OR_RETURN(const std::string fate, Get(FateRowOf(key)));
    // Otherwise it has come back and gone again since.
    if (Unpack(fate, 0) == number) changes_[FateRowOf(key)] = std::nullopt;
    changes_[order] = std::nullopt;
    totals_.bytes -= kFateOverhead;
  }
  return absl::OkStatus();
}

}  // namespace shadercache
