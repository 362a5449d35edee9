#pragma once

#include <optional>

#include "server/access/grant.h"
#include "server/lists/list_index.h"
#include "shadercache/v1/lists.pb.h"

namespace shadercache {

/// Fills in the kind. Returns InvalidArgument for an unknown word, or a filter that the kind lacks.
absl::StatusOr<v1::ListRequest> Checked(v1::ListRequest request);

/// What people are told of an entry's state, in the words of a list's request.
struct StateNames {
  StateNames(const ShaderTable::Traits& traits, bool has_device);

  std::string verdict;
  /// These are empty for a refusal.
  std::string proof;
  std::string smoke_test;
  std::string side_by_side;
};

/// A checked request, made quick to test against every row of the tables.
class ListFilter {
 public:
  /// `pinned` has the short keys of the request's pin. `tables` must outlive it.
  ListFilter(const v1::ListRequest& request, const Grant& grant, const ListIndex::Tables& tables,
             absl::flat_hash_set<uint64_t> pinned, bool has_device);

  /// Whether `Takes(entry, state)` can be false.
  bool needs_entry() const { return needs_entry_; }
  /// `state` is the entry's resolved row.
  bool Takes(const ShaderTable::Row& entry, const ShaderTable::Row& state) const {
    return takes_state_[state.traits] != 0 && takes_compiler_[entry.traits] != 0 &&
           (!has_pin_ || pinned_.contains(entry.key));
  }
  /// `input` is 0 if it is not known.
  bool Takes(const Label& label, uint64_t key, uint64_t input) const;
  bool TakesTime(uint32_t time) const { return time >= since_ && time < until_; }
  /// By its own fields alone.
  bool Takes(const RequestTable::Row& request) const {
    return TakesTime(request.time) && (result_ < 0 || request.result == result_) &&
           (cause_ < 0 || request.cause == cause_) && (job_ == 0 || request.job == job_) &&
           is_farm_.value_or(request.is_farm) == request.is_farm;
  }

 private:
  const std::string text_;
  const uint64_t since_;
  const uint64_t until_;
  const uint64_t job_;
  const bool has_pin_;
  const absl::flat_hash_set<uint64_t> pinned_;
  int result_ = -1;
  int cause_ = -1;
  std::optional<bool> is_farm_;
  // Nothing for all.
  std::optional<std::vector<const std::string*>> projects_;
  // The start of a digest, and which of its bits were given.
  uint64_t digest_ = 0;
  uint64_t digest_mask_ = 0;
  // These are by the position of the traits.
  std::vector<uint8_t> takes_state_;
  std::vector<uint8_t> takes_compiler_;
  bool needs_entry_ = false;
};

/// Whether the request is for that project, and the grant covers it.
bool WantsProject(const v1::ListRequest& request, const Grant& grant, const std::string& project);

}  // namespace shadercache
