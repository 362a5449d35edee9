#include "compiler/prover/terms/types.h"

#include <algorithm>

namespace shadercache::prover {
namespace {

// A longer array is one value, since splitting it would cost its length at every branch.
constexpr uint64_t kMaxSplitLeaves = 256;

}  // namespace

Catalogue::Catalogue()
    : boolean_(Intern({.form = Type::kBool, .width = 1})),
      index_(Intern({.form = Type::kInteger, .width = 32})),
      pointer_(Intern({.form = Type::kPointer})),
      token_(Intern({.form = Type::kOpaque})) {}

Signature Catalogue::Sign(const Key& words) {
  return signatures_.try_emplace(words, signatures_.size()).first->second;
}

const Type* Catalogue::Intern(Type type) {
  Key key = {type.form, type.width, type.length, type.detail};
  uint64_t leaves = 0;
  for (const Type* member : type.members) {
    key.push_back(member->id);
    leaves += member->leaves;
  }
  const Type*& known = by_key_[key];
  if (known != nullptr) return known;
  if (type.form == Type::kSequence) leaves *= type.length;
  type.is_split = leaves > 0 && (type.form == Type::kStruct || leaves <= kMaxSplitLeaves);
  if (type.is_split) type.leaves = std::min(leaves, kMaxSplitLeaves + 1);
  type.id = types_.size();
  return known = &types_.emplace_back(std::move(type));
}

}  // namespace shadercache::prover
