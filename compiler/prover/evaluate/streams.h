#pragma once

#include "compiler/prover/evaluate/sites.h"
#include "compiler/prover/terms/graph.h"

namespace shadercache::prover {

/// Finds out which values that loops carry are equal, within one module and across both.
///
/// A stream is a first value and a rule for the next. It is assumed that nothing changes in a loop,
/// and that what does change equals every stream with the same first value. Both modules are
/// evaluated on those assumptions, and the ones that fail are given up. In a round in which none
/// fails, all hold by induction on the iterations. No loop is ever paired with another.
class Streams {
 public:
  /// A loop, as far as it matters here.
  struct Setting {
    uint8_t level;
    /// When it is entered, or when it goes round again.
    Term guard;
  };

  Site Within(Site parent, uint32_t part) { return sites_.Within(parent, part); }

  /// The value at a loop's header of what was `first` before it.
  Term Carry(Graph& graph, Site site, const Setting& entry, Term first);
  /// Holds the `value` that `Carry` gave against `next`, which it is one iteration later. Returns
  /// false if a part was wrongly assumed not to change, in which case the loop must be done again.
  bool Check(Graph& graph, Site site, const Setting& latch, Term first, Term value, Term next);

  /// The two for a value that is not split, and is taken to change.
  Term Stream(Graph& graph, Site site, uint8_t level, Term first);
  void Define(Site site, Term stream, Term next) { members_.push_back({site, stream, next}); }

  /// For taking back the definitions of an evaluation that is abandoned.
  size_t definitions() const { return members_.size(); }
  void Forget(size_t kept) { members_.resize(kept); }

  /// Ends a round, and returns whether every stream had just one rule. If not, it gives up the
  /// assumptions that failed. `is_complete` says that no check failed too late to be made good.
  bool Settle(bool is_complete);
  /// Starts a round.
  void Restart() { members_.clear(); }
  /// A stream's rule, after a round that settled. Null if its loop never goes round.
  Term NextOf(Term stream) const;

  /// What else is known of a loop from earlier rounds.
  struct Plan {
    bool is_uncounted = false;
    bool runs_once = false;
  };
  /// Valid until the next call of any other member.
  Plan& PlanOf(Site loop) { return sites_[loop].plan; }

 private:
  struct Assumption {
    bool changes = false;
    bool is_tainted = false;
    /// Streams with the same first value are taken to be equal if they have the same one.
    uint32_t group = 0;
    Plan plan;
  };
  struct Member {
    Site site;
    Term stream;
    Term next;
  };

  Sites<Assumption> sites_;
  std::vector<Member> members_;
  uint32_t groups_ = 0;
  bool found_change_ = false;
};

}  // namespace shadercache::prover
