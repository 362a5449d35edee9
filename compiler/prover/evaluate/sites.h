#pragma once

#include <absl/container/flat_hash_map.h>

namespace shadercache::prover {

/// A place in one of the modules, as the way to it: through calls, loops and their iterations, to a
/// variable and its elements. It has the same number in every round of a proof.
using Site = uint32_t;

/// Numbers sites densely, and keeps a `Fact` about each.
template <typename Fact>
class Sites {
 public:
  static constexpr Site kRoot = 0;

  Site Within(Site parent, uint32_t part) {
    const auto [place, is_new] = numbers_.try_emplace(uint64_t{parent} << 32 | part, facts_.size());
    if (is_new) facts_.emplace_back();
    return place->second;
  }

  /// Valid until the next call of `Within`.
  Fact& operator[](Site site) { return facts_[site]; }
  std::vector<Fact>& facts() { return facts_; }

 private:
  absl::flat_hash_map<uint64_t, Site> numbers_;
  std::vector<Fact> facts_ = {Fact()};
};

}  // namespace shadercache::prover
