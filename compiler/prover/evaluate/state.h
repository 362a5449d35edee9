#pragma once

#include <deque>

#include "compiler/prover/evaluate/streams.h"
#include "compiler/prover/terms/rewriting.h"

namespace shadercache::prover {

/// The number of something that holds a value: a variable of the invocation's own, a phi, or the
/// effects so far.
using Cell = uint32_t;
/// The number of a place in the evaluation. They rise as it goes on.
using Point = uint32_t;

/// A place, and when it is reached.
struct Way {
  Term guard;
  Point point;
};
using Ways = absl::InlinedVector<Way, 4>;

/// A loop that is not unrolled. Its body is evaluated once, for any iteration.
struct Loop {
  Loop* parent;
  uint8_t level;
  Site site;
  /// Its point is the first in the loop.
  Way entry;
  /// The rest is set once the body has been evaluated. The guard is null if it never goes round.
  Way latch = {};
  /// The latch's guard, given the entry's.
  Term repeats = nullptr;
  Way exit = {};
  /// See `Context::SkipRead`.
  bool skips_read = false;
  /// Null until `State::Tangle` is asked for it.
  Term tangle = nullptr;
};

/// What each cell holds at each point. Phis and streams are made only for what is read, as in the
/// SSA construction of Braun and others, so a dead variable costs nothing.
class State {
 public:
  State(Graph& graph, Streams& streams);

  /// Where the evaluation is.
  const Way& way() const { return way_; }
  Term guard() const { return way_.guard; }
  /// The innermost loop there. Null outside any.
  Loop* loop() const { return loop_; }
  uint8_t level() const { return loop_ == nullptr ? 0 : loop_->level; }

  /// Moves on to a new point after `way`. Only there may cells be written.
  void Follow(const Way& way);
  /// Replaces the guard, and returns the old one.
  Term Pretend(Term guard) { return std::exchange(way_.guard, guard); }
  /// One way for several, of which no two are taken at once. There must be one at least.
  Way Merge(const Ways& ways);

  /// Says what a cell holds before it is written. By default that is undefined.
  void Declare(Cell cell, Term initial) { CellAt(cell).initial = initial; }
  void Write(Cell cell, Term value);
  Term Read(Cell cell) { return Read(cell, way_.point); }

  /// Opens a loop, and returns the way to its header.
  Way EnterLoop(Site site, const Way& from);
  /// Closes it. `latch` has a null guard if it never goes round. Returns false if the body must be
  /// evaluated again, since something changes that was assumed not to.
  bool CloseLoop(const Way& latch);
  /// The point after a closed loop, which is left on `exit`.
  Point LeaveLoop(Loop& loop, const Way& exit);
  /// Stands for the invocations that have come through the open loops together with this one.
  Term Tangle(Loop* loop);

  /// For giving up an attempt at a loop, and all that was opened since.
  struct Mark {
    Point point;
    Loop* loop;
    size_t definitions;
  };
  Mark mark() const { return {static_cast<Point>(places_.size()), loop_, streams_.definitions()}; }
  void Abandon(const Mark& mark);

  /// Checks the streams that were first read after their loop, as `CloseLoop` does. Call it last.
  bool CheckLateStreams() { return CheckStreams(0); }

 private:
  struct Place {
    enum Role : uint8_t { kPlain, kMerge, kLoopEntry, kLoopExit };
    Role role = kPlain;
    /// The last point that every way here has passed.
    Point parent = 0;
    /// A further ancestor, for a search in logarithmic time, and the number of all.
    Point jump = 0;
    uint32_t depth = 0;
    /// The loop that it is in, or for an exit, that it leaves.
    Loop* loop = nullptr;
    Ways merged;
  };
  struct Record {
    Point point;
    Term value;
  };
  struct History {
    Term initial = nullptr;
    /// In the order of their points.
    absl::InlinedVector<Record, 2> records;
  };
  struct Carried {
    Loop* loop;
    Cell cell;
    Term first;
    Term value;
  };

  History& CellAt(Cell cell);
  Point AddPlace(Place::Role role, Point parent, Loop* loop);
  Point EntryOfLoopAround(Point point) const;
  Term Read(Cell cell, Point point);
  Term Derive(Cell cell, Point point);
  // Those of the loops that were entered at `from` or later, which must all be closed.
  bool CheckStreams(Point from);

  Graph& graph_;
  Streams& streams_;
  std::deque<Place> places_ = {Place()};
  std::deque<Loop> loops_;
  std::vector<History> cells_;
  /// What has been read at a loop's header, and not yet checked.
  std::vector<Carried> unchecked_;
  Way way_;
  Loop* loop_ = nullptr;
};

}  // namespace shadercache::prover
