#pragma once

#include <span>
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
    uint32_t traits : 31;
    uint32_t has_several_names : 1;
  };
  using Labels = std::vector<const Label*>;

  void Put(uint64_t key, uint64_t input, const Label* label, const internal::EntrySummary& summary);
  void Erase(uint64_t key);
  /// Gives an entry several names, which take the place of its row's. Empty takes them back.
  void SetNames(uint64_t key, Labels labels);
  /// The row must outlive the result.
  std::span<const Label* const> NamesOf(const Row& row) const {
    if (row.has_several_names) return several_names_.at(row.key);
    return {&row.label, row.label == nullptr ? 0U : 1U};
  }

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
  /// Of the entries that have several.
  size_t count_of_names() const { return count_of_names_; }

 private:
  std::vector<Row> rows_;
  absl::flat_hash_map<uint64_t, uint32_t> positions_;
  std::vector<Traits> traits_;
  absl::flat_hash_map<std::string, uint32_t> positions_of_traits_;
  absl::flat_hash_map<uint64_t, Labels> several_names_;
  size_t count_of_names_ = 0;
};

}  // namespace shadercache
