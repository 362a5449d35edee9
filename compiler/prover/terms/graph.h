#pragma once

#include <array>
#include <initializer_list>
#include <memory_resource>
#include <span>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "compiler/prover/budget.h"
#include "compiler/prover/terms/types.h"

namespace shadercache::prover {

struct Node;
/// A value, as a function of the shader's inputs and of the iteration of each loop around it.
using Term = const Node*;
using Terms = absl::InlinedVector<Term, 8>;
using TermSpan = std::span<const Term>;

/// What a node means, with its payload and its arguments.
enum class Kind : uint8_t {
  kConstant,   ///< The payload's bits; all zeros for an aggregate.
  kUndefined,  ///< Any value at all.
  kSymbol,     ///< What the payload is the signature of, such as a specialization constant.
  kOperation,  ///< The payload's `Operation` on the arguments.
  kDecision,   ///< (condition, value if true, value if false), as decisions.h orders them.
  kCut,        ///< Its argument, a large decision, as a leaf of others.
  kSum,        ///< The payload plus each pair of (coefficient, monomial).
  kProduct,    ///< Of the arguments.
  kBracket,    ///< Its argument, as a factor: 0 if it is too long to multiply out, or else 1.
  kRelaxed,    ///< Its argument, perhaps cut to the payload's `Precision`.
  kTuple,      ///< The aggregate of the arguments.
  kElement,    ///< (aggregate, index).
  kUpdate,     ///< (aggregate, index, new element).
  kCell,       ///< A pointer to the invocation's own variable with the payload's number.
  kVariable,   ///< A pointer to the memory with the payload's signature.
  kView,       ///< Its argument, as a pointer to the type with the payload's signature.
  kChain,      ///< (pointer, index).
  kContents,   ///< (pointer), or (pointer, effects so far) if the memory can change.
  kEffect,     ///< The payload's `Operation` on (effects so far, operands...).
  kResult,     ///< The result with the payload's number of the effect that is its argument.
  kHazard,     ///< The `Risk` in the payload, which depends on the arguments alone.

  // The arguments of the rest speak of other iterations or other invocations. What is known of
  // this one says nothing about them, so no rewriting enters.
  kStream,      ///< A value that a loop carries. (first value); streams.h has the payload.
  kLast,        ///< (value, condition), in the first iteration in which the condition is false.
  kReached,     ///< Whether its argument held in all earlier iterations.
  kConvergent,  ///< The payload's `Operation` among the invocations that its arguments describe.
  kTangle,      ///< Which invocations run together, as far as its arguments decide that.
  kUnknown,     ///< A value that equals no other. The payload numbers them.
};

/// Where a term came from, for messages.
struct Origin {
  uint32_t opcode = 0;
  /// The instruction's result, or else its block.
  uint32_t id = 0;
};

struct Node {
  Kind kind;
  /// The depth of the innermost loop from whose iteration to iteration it may change.
  uint8_t level = 0;
  /// An undefined value may have gone into it.
  bool is_tainted = false;
  /// Computed twice it may give two values: it is tainted, relaxed, or shifted by who knows what.
  bool is_unstable = false;
  /// The nodes of a decision, were it a tree, up to 65,535.
  uint16_t tree_size = 1;
  /// In order of creation, from 1.
  uint32_t id = 0;
  const Type* type;
  uint64_t payload;
  TermSpan args;
  /// The newest of the conditions that rewriting could reach in it, and a Bloom filter of them all.
  uint32_t newest_condition = 0;
  uint32_t hash = 0;
  uint64_t conditions = 0;
  Origin origin;
  /// A condition's place in decision diagrams: a higher one is decided first. Otherwise 0. The
  /// numbers may change, but never their order.
  mutable uint64_t rank = 0;

  bool is(Kind other) const { return kind == other; }
  bool is_sealed() const { return kind >= Kind::kStream; }
  Term operator[](size_t i) const { return args[i]; }
};

/// What becomes of a value that many branches have chosen. Whole, it has one normal form. But if
/// they test the same conditions in changing order, that form grows exponentially.
enum class Choices : uint8_t {
  kWhole,
  kWholeWhileCheap,  ///< `Join` stops the proof as over budget when it finds one costly.
  kCut,
};

/// Owns terms, and makes each only once, so that equal terms are the same node. It applies no
/// rule: the functions that do are in the other files of this folder.
class Graph {
 public:
  Graph(Catalogue& catalogue, Budget& budget);

  Term Make(Kind kind, const Type* type, uint64_t payload, TermSpan args = {}) {
    return Intern({.kind = kind, .type = type, .payload = payload, .args = args});
  }
  Term Make(Kind kind, const Type* type, uint64_t payload, std::initializer_list<Term> args) {
    return Make(kind, type, payload, TermSpan(args.begin(), args.size()));
  }
  Term MakeUnstable(Kind kind, const Type* type, uint64_t payload, TermSpan args) {
    return Intern(
        {.kind = kind, .is_unstable = true, .type = type, .payload = payload, .args = args});
  }
  /// The same for a term that belongs to the loop at `level`, whatever its arguments do.
  Term MakeAt(uint8_t level, Kind kind, const Type* type, uint64_t payload,
              std::initializer_list<Term> args, bool is_tainted = false) {
    return Intern({.kind = kind,
                   .level = level,
                   .is_tainted = is_tainted,
                   .type = type,
                   .payload = payload,
                   .args = {args.begin(), args.size()}});
  }

  Term Constant(const Type* type, uint64_t bits) {
    return Make(Kind::kConstant, type, bits & type->mask());
  }
  Term Index(uint32_t i);
  Term Undefined(const Type* type) { return Make(Kind::kUndefined, type, 0); }
  Term Bool(bool value) const { return value ? true_ : false_; }

  /// Whether a rule may let a term vanish, or count on two of it being equal.
  bool IsReliable(Term term) const { return is_lenient || !term->is_unstable; }

  /// The functions whose results the graph remembers.
  enum Memo : uint32_t {
    kIte,
    kConstrain,
    kMinimize,
    kDominator,
    kFactor,
    kSupport,
    kLowest,
    kSubstitute,
    kUnder,
    kLeave,
    kStrip
  };

  /// What `compute` returns, which runs once for each key, as a level of recursion.
  template <typename Compute>
  Term Remember(Memo memo, Term a, Term b, uint32_t c, Compute compute) {
    const Budget::Level level(budget);
    const Key key = {uint64_t{a->id} << 32 | b->id, uint64_t{c} << 32 | memo};
    if (const auto found = memos_.find(key); found != memos_.end()) return found->second;
    const Term result = compute();
    budget.Spend();
    memos_.emplace(key, result);
    return result;
  }

  /// Loops that count alike share conditions. From now on, those of `level` that exist already are
  /// of earlier loops, and are no place to rank new ones.
  void StartLoop(uint8_t level) { latest_loop_start_ = loop_starts_[level] = size(); }

  /// The id of the newest term.
  uint32_t size() const { return nodes_.size(); }

  Catalogue& catalogue;
  Budget& budget;
  /// Lets the rules settle what SPIR-V leaves open, as only the reference may.
  bool is_lenient = false;
  Choices choices = Choices::kWhole;
  /// Given to each new term.
  Origin origin;
  /// Each new condition is ranked just below the lowest of this Boolean term's, or else on top. So
  /// with the guard of the block in hand here, a condition comes after those of the branches around
  /// it, and before those of earlier branches. In that order structured code has small diagrams.
  Term anchor;

 private:
  using Key = std::pair<uint64_t, uint64_t>;
  struct Hash {
    size_t operator()(Term term) const { return uint64_t{term->hash} * 0x9e3779b97f4a7c15 >> 24; }
  };
  struct Same {
    bool operator()(Term a, Term b) const;
  };

  Term Intern(Node node);
  Term LowestCondition(Term term);
  void Rank(Term condition);

  std::pmr::monotonic_buffer_resource arena_{1 << 15};
  absl::flat_hash_set<Term, Hash, Same> nodes_;
  absl::flat_hash_map<Key, Term> memos_;
  /// From each condition to the next lower one, starting at `true_`.
  absl::flat_hash_map<Term, Term> below_;
  std::array<uint32_t, 256> loop_starts_{};
  uint32_t latest_loop_start_ = 0;
  std::array<Term, 16> small_indices_{};
  Term false_;
  Term true_;
};

/// The order of operands where it does not matter.
inline bool Older(Term a, Term b) { return a->id < b->id; }

}  // namespace shadercache::prover
