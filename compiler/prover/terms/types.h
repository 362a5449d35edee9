#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

namespace shadercache::prover {

/// Stands for a list of words. Equal lists have equal signatures, and the empty one has 0.
using Signature = uint32_t;

/// How RelaxedPrecision may cut a number short.
enum class Precision : uint8_t { kFull, kFloat, kSigned, kUnsigned };

/// The shape of a value, without signedness or layout: those belong to operations and to memory.
struct Type {
  enum Form : uint8_t { kBool, kInteger, kFloat, kPointer, kHandle, kOpaque, kSequence, kStruct };

  Form form;
  /// Bits, for a number.
  uint32_t width = 0;
  /// Of a structure, or of a sequence whose length is a constant. Otherwise 0.
  uint32_t length = 0;
  /// What else tells it from other types of its form, such as a specialized length.
  Signature detail = 0;
  /// A sequence has one.
  std::vector<const Type*> members;

  uint32_t id = 0;
  uint32_t leaves = 1;
  /// Whether branches and loops treat each element as a value of its own.
  bool is_split = false;

  bool is_aggregate() const { return form == kSequence || form == kStruct; }
  const Type* Element(uint64_t i) const { return members.at(form == kStruct ? i : 0); }
  uint64_t mask() const { return width >= 64 ? ~uint64_t{0} : (uint64_t{1} << width) - 1; }
};

/// The types and signatures of one proof. Both modules use it, so equal means the same.
class Catalogue {
 public:
  using Key = absl::InlinedVector<uint32_t, 8>;

  Catalogue();

  Signature Sign(const Key& words);
  /// Fills in the last three members of `type`.
  const Type* Intern(Type type);

  const Type* boolean() const { return boolean_; }
  /// Of constant indices.
  const Type* index() const { return index_; }
  const Type* pointer() const { return pointer_; }
  /// Of what is no value of the shader, such as the effects so far.
  const Type* token() const { return token_; }

 private:
  absl::flat_hash_map<Key, Signature> signatures_ = {{{}, 0}};
  absl::flat_hash_map<Key, const Type*> by_key_;
  std::deque<Type> types_;
  const Type* boolean_;
  const Type* index_;
  const Type* pointer_;
  const Type* token_;
};

}  // namespace shadercache::prover
