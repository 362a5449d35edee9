#include "server/cache/withdrawals.h"

#include "base/status_macros.h"
#include "proto/conversions.h"

namespace shadercache {
namespace {

constexpr char kWithdrawnFolder[] = "withdrawn/";

std::string NameOfBan(const v1::Digest& wrong, const std::string& reference) {
  return wrong.sha256() + reference;
}

}  // namespace

absl::Status RememberWithdrawal(Ledger& ledger, const v1::Invalidation& withdrawal) {
  return ledger.SetNote(kWithdrawnFolder + NameOfBan(withdrawal.wrong(), withdrawal.reference()),
                        withdrawal.SerializeAsString());
}

absl::StatusOr<std::vector<v1::Invalidation>> ListWithdrawals(const Ledger& ledger) {
  ASSIGN_OR_RETURN(const Ledger::Notes notes, ledger.ListNotes(kWithdrawnFolder));
  std::vector<v1::Invalidation> withdrawals;
  for (const auto& [name, note] : notes) withdrawals.emplace_back().ParseFromString(note);
  return withdrawals;
}

absl::Status Bans::Load(const Ledger& ledger) {
  ASSIGN_OR_RETURN(const std::vector<v1::Invalidation> withdrawals, ListWithdrawals(ledger));
  for (const v1::Invalidation& withdrawal : withdrawals) {
    if (Add(withdrawal)) NoteUnswept(NameOf(withdrawal.wrong()));
  }
  return absl::OkStatus();
}

bool Bans::Add(const v1::Invalidation& withdrawal) {
  if (!Digest::FromBytes(withdrawal.wrong().sha256())) return false;
  const std::string name = NameOfBan(withdrawal.wrong(), withdrawal.reference());
  const std::lock_guard lock(mutex_);
  return reasons_.try_emplace(name, withdrawal.reason()).second;
}

bool Bans::LackFindingOf(const internal::Entry& entry) const {
  if (!entry.fault().has_wrong()) return false;
  const std::shared_lock lock(mutex_);
  return !reasons_.contains(NameOfBan(entry.fault().wrong(), entry.reference().digest().sha256()));
}

bool Bans::Cover(const internal::Entry& entry) const { return ReasonAgainst(entry).has_value(); }

std::optional<std::string> Bans::ReasonAgainst(const internal::Entry& entry) const {
  if (!entry.has_candidate()) return std::nullopt;
  const std::shared_lock lock(mutex_);
  const auto ban =
      reasons_.find(NameOfBan(entry.candidate().digest(), entry.reference().digest().sha256()));
  return ban == reasons_.end() ? std::nullopt : std::optional(ban->second);
}

std::vector<Digest> Bans::Unswept() const {
  const std::shared_lock lock(mutex_);
  return unswept_;
}

void Bans::NoteUnswept(const Digest& artifact) {
  const std::lock_guard lock(mutex_);
  unswept_.push_back(artifact);
}

void Bans::NoteSwept(size_t count) {
  const std::lock_guard lock(mutex_);
  unswept_.erase(unswept_.begin(), unswept_.begin() + count);
}

void UnrecordedWithdrawals::Add(const v1::Invalidation& withdrawal) {
  const std::lock_guard lock(mutex_);
  withdrawals_[NameOfBan(withdrawal.wrong(), withdrawal.reference())] = withdrawal;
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
