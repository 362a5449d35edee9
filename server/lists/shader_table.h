#pragma once

#include <vector>

#include <absl/container/flat_hash_map.h>

#include "server/lists/label_table.h"
#include "shadercache/internal/lists.pb.h"

namespace shadercache {

/// A row for each entry of the store, small enough to scan a million in some milliseconds. Keys are
/// short keys.
class ShaderTable {
 public:
  using Traits = internal::EntrySummary::Traits;

  struct Row {
    uint64_t key;
    /// The start of the input's digest.
    uint64_t input;
    /// 0 unless it is an alias.
    uint64_t target;
    /// Null for what a source became, which people know by the source's name.
    const Label* label;
    uint32_t made_at;
    uint32_t micros;
    uint32_t input_bytes;
    /// A position in `traits()`.
    uint32_t traits;
  };
  /// A further name under which an entry has been served.
  using OtherName = std::pair<uint64_t, const Label*>;

  void Put(uint64_t key, uint64_t input, const Label* label, const internal::EntrySummary& summary);
  void Erase(uint64_t key);
  void AddName(uint64_t key, const Label& label);
  /// Forgets the further names of entries that have gone.
  void PruneNames();

  /// Null if it is absent.
  const Row* Find(uint64_t key) const {
    const auto found = positions_.find(key);
    return found == positions_.end() ? nullptr : &rows_[found->second];
  }
  /// The row with the verdict and the evidence: an alias's target, which may have gone, or else the
  /// row itself.
  const Row* Resolve(const Row& row) const { return row.target == 0 ? &row : Find(row.target); }

  const std::vector<Row>& rows() const { return rows_; }
  const std::vector<Traits>& traits() const { return traits_; }
  const absl::flat_hash_set<OtherName>& other_names() const { return other_names_; }

 private:
  std::vector<Row> rows_;
  absl::flat_hash_map<uint64_t, uint32_t> positions_;
  std::vector<Traits> traits_;
  absl::flat_hash_map<std::string, uint32_t> positions_of_traits_;
  absl::flat_hash_set<OtherName> other_names_;
};

}  // namespace shadercache
