#include "server/cache/withdrawals.h"

#include "proto/status_macros.h"

namespace shadercache {
namespace {

constexpr char kFolder[] = "withdrawn/";

std::string NameOf(const v1::Invalidation& withdrawal) {
  return withdrawal.key() + withdrawal.wrong().sha256();
}

// The names of the withdrawals that would ban the entry.
std::vector<std::string> NamesOver(const Digest& key, const internal::Entry& entry) {
  if (!entry.has_candidate()) return {};
  const std::string& artifact = entry.candidate().digest().sha256();
  if (!entry.has_original()) return {key.bytes() + artifact};
  return {key.bytes() + artifact, entry.original().key() + artifact};
}

}  // namespace

absl::Status RememberWithdrawal(Ledger& ledger, const v1::Invalidation& withdrawal) {
  return ledger.SetNote(kFolder + NameOf(withdrawal), withdrawal.SerializeAsString());
}

absl::StatusOr<std::vector<v1::Invalidation>> ListWithdrawals(const Ledger& ledger) {
  ASSIGN_OR_RETURN(const Ledger::Notes notes, ledger.ListNotes(kFolder));
  std::vector<v1::Invalidation> withdrawals;
  for (const auto& [name, note] : notes) withdrawals.emplace_back().ParseFromString(note);
  return withdrawals;
}

absl::StatusOr<std::optional<v1::Invalidation>> BanOn(const Ledger& ledger, const Digest& key,
                                                      const internal::Entry& entry) {
  for (const std::string& name : NamesOver(key, entry)) {
    ASSIGN_OR_RETURN(const std::string note, ledger.ReadNote(kFolder + name));
    if (note.empty()) continue;
    // One that is damaged still bans.
    v1::Invalidation withdrawal;
    withdrawal.ParseFromString(note);
    return withdrawal;
  }
  return std::nullopt;
}

std::optional<v1::Invalidation> BanOn(const UnrecordedWithdrawals::ByName& withdrawals,
                                      const Digest& key, const internal::Entry& entry) {
  for (const std::string& name : NamesOver(key, entry)) {
    if (const auto found = withdrawals.find(name); found != withdrawals.end()) return found->second;
  }
  return std::nullopt;
}

void Enforce(const v1::Invalidation& ban, internal::Compiled& compiled) {
  internal::Entry& entry = *compiled.mutable_entry();
  entry.clear_fault();
  internal::Fault& fault = *entry.mutable_fault();
  fault.set_reason(ban.reason());
  fault.set_found_on_device(true);
  *fault.mutable_wrong() = entry.candidate().digest();
  entry.clear_candidate();
  compiled.clear_candidate();
  entry.mutable_report()->clear_checks();
  entry.mutable_report()->clear_optimised_bytes();
  entry.mutable_report()->set_unchanged(false);
}

void UnrecordedWithdrawals::Add(const v1::Invalidation& withdrawal) {
  const std::lock_guard lock(mutex_);
  withdrawals_[NameOf(withdrawal)] = withdrawal;
}

void UnrecordedWithdrawals::Remove(const std::string& name) {
  const std::lock_guard lock(mutex_);
  withdrawals_.erase(name);
}

UnrecordedWithdrawals::ByName UnrecordedWithdrawals::Copy() const {
  const std::lock_guard lock(mutex_);
  return withdrawals_;
}

}  // namespace shadercache
