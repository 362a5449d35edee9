#pragma once

#include <optional>
#include <string>

#include "compiler/prover/evaluate/state.h"

namespace shadercache::prover {

/// A way in which a shader could have undefined behaviour, or hang.
enum class Risk : uint32_t {
  kLoop,
  kIndex,
  kBufferIndex,
  kAddress,
  kRace,
  kAlignment,
  kDivisor,
  kLookup,
  kDescriptor,
  kUnmarkedDescriptor,
  kUndefinedBranch,
  kDecoration,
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
