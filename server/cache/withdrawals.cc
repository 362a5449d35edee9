#include "server/cache/withdrawals.h"

#include <algorithm>

#include "proto/status_macros.h"

namespace shadercache {
namespace {

constexpr char kFolder[] = "withdrawn/";

std::string NoteOf(const std::string& key) { return kFolder + key; }

absl::StatusOr<std::optional<v1::Invalidation>> Read(const Ledger& ledger, const std::string& key) {
  ASSIGN_OR_RETURN(const std::string note, ledger.ReadNote(NoteOf(key)));
  if (note.empty()) return std::nullopt;
  // One that is damaged spares nothing.
  v1::Invalidation withdrawal;
  withdrawal.ParseFromString(note);
  return withdrawal;
}

bool Spares(const v1::Invalidation& withdrawal, const std::string& artifact) {
  return std::ranges::count(withdrawal.still_served(), artifact) > 0;
}

// The keys whose withdrawals bear on an entry.
std::vector<std::string> KeysOver(const Digest& key, const internal::Entry& entry) {
  if (!entry.has_candidate()) return {};
  if (!entry.has_original()) return {key.bytes()};
  return {key.bytes(), entry.original().key()};
}

bool Bans(const v1::Invalidation& withdrawal, const internal::Entry& entry) {
  return !Spares(withdrawal, entry.candidate().digest().sha256());
}

}  // namespace

absl::Status RememberWithdrawal(Ledger& ledger, v1::Invalidation withdrawal) {
  ASSIGN_OR_RETURN(const auto earlier, Read(ledger, withdrawal.key()));
  auto& served = *withdrawal.mutable_still_served();
  const auto is_banned = [&](const std::string& artifact) {
    return earlier && !Spares(*earlier, artifact);
  };
  served.erase(std::remove_if(served.begin(), served.end(), is_banned), served.end());
  return ledger.SetNote(NoteOf(withdrawal.key()), withdrawal.SerializeAsString());
}

absl::StatusOr<std::vector<v1::Invalidation>> ListWithdrawals(const Ledger& ledger) {
  ASSIGN_OR_RETURN(const Ledger::Notes notes, ledger.ListNotes(kFolder));
  std::vector<v1::Invalidation> withdrawals;
  for (const auto& [key, note] : notes) withdrawals.emplace_back().ParseFromString(note);
  return withdrawals;
}

absl::StatusOr<std::optional<v1::Invalidation>> BanOn(const Ledger& ledger, const Digest& key,
                                                      const internal::Entry& entry) {
  for (const std::string& each : KeysOver(key, entry)) {
    ASSIGN_OR_RETURN(auto withdrawal, Read(ledger, each));
    if (withdrawal && Bans(*withdrawal, entry)) return withdrawal;
  }
  return std::nullopt;
}

std::optional<v1::Invalidation> BanOn(const UnrecordedWithdrawals::ByKey& withdrawals,
                                      const Digest& key, const internal::Entry& entry) {
  for (const std::string& each : KeysOver(key, entry)) {
    const auto found = withdrawals.find(each);
    if (found != withdrawals.end() && Bans(found->second, entry)) return found->second;
  }
  return std::nullopt;
}

void Enforce(const v1::Invalidation& ban, internal::Compiled& compiled) {
  internal::Entry& entry = *compiled.mutable_entry();
  entry.clear_candidate();
  compiled.clear_candidate();
  entry.mutable_report()->clear_checks();
  entry.mutable_report()->clear_optimised_bytes();
  entry.mutable_report()->set_unchanged(false);
  entry.mutable_fault()->set_reason(ban.reason());
}

void UnrecordedWithdrawals::Add(const v1::Invalidation& withdrawal) {
  const std::lock_guard lock(mutex_);
  withdrawals_[withdrawal.key()] = withdrawal;
}

void UnrecordedWithdrawals::Remove(const v1::Invalidation& withdrawal) {
  const std::lock_guard lock(mutex_);
  const auto found = withdrawals_.find(withdrawal.key());
  if (found != withdrawals_.end() &&
      found->second.SerializeAsString() == withdrawal.SerializeAsString())
    withdrawals_.erase(found);
}

UnrecordedWithdrawals::ByKey UnrecordedWithdrawals::Copy() const {
  const std::lock_guard lock(mutex_);
  return withdrawals_;
}

}  // namespace shadercache
