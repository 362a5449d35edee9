#pragma once

#include <optional>
#include <string>

#include "compiler/prover/evaluate/state.h"

namespace shadercache::prover {

/// A way in which a shader could have undefined behaviour, or hang, with what it depends on.
enum class Risk : uint32_t {
  kLoop,                ///< The condition on which it goes round.
  kIndex,               ///< The index and the length.
  kBufferIndex,         ///< The same, where robust access may guard it.
  kAddress,             ///< The pointer. Any that it lies within covers it.
  kRace,                ///< The same, and the effects so far.
  kAlignment,           ///< The pointer and the alignment.
  kDivisor,             ///< The divisor, and a signed dividend.
  kOperands,            ///< All operands, and for a group's operation who runs it.
  kDescriptor,          ///< The image or sampler, and the opcode.
  kUnmarkedDescriptor,  ///< The descriptor, and who accesses it together.
  kUndefinedBranch,     ///< The condition.
  kDecoration,          ///< The promise, and the value that it is about.
};

/// The risks that one module runs. None is judged by itself: the candidate may run a risk wherever
/// the reference runs the same one.
class Hazards {
 public:
  explicit Hazards(Graph& graph, State& state) : graph_(graph), state_(state) {}

  /// Notes a risk that depends on `detail` and `subjects` alone. `guard` is by default the state's.
  void Note(Risk risk, Signature detail, TermSpan subjects, Term guard = nullptr);
  void Note(Risk risk, Signature detail, Term subject) { Note(risk, detail, {&subject, 1}); }

  /// For taking back those of an evaluation that is abandoned.
  size_t size() const { return noted_.size(); }
  void Forget(size_t kept) { noted_.resize(kept); }

  /// Describes a risk that these hold and `reference` does not, if there is one.
  std::optional<std::string> FindNew(const Hazards& reference) const;

 private:
  struct Hazard {
    Term key;
    Term guard;
    const Loop* loop;
    Origin origin;
  };

  std::vector<Hazard> WithLoopsInGuards(bool is_reference) const;

  Graph& graph_;
  State& state_;
  std::vector<Hazard> noted_;
};

}  // namespace shadercache::prover
