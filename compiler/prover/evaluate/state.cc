#include "compiler/prover/evaluate/state.h"

#include <algorithm>

#include "compiler/prover/terms/aggregates.h"
#include "compiler/prover/terms/decisions.h"

namespace shadercache::prover {
namespace {

// In place of a cell's number, among the parts of a loop's site.
constexpr uint32_t kTangle = ~0U;

}  // namespace

State::State(Graph& graph, Streams& streams) : graph_(graph), streams_(streams) {
  Follow({graph.Bool(true), 0});
}

State::History& State::CellAt(Cell cell) {
  if (cell >= cells_.size()) cells_.resize(cell * 2 + 16);
  return cells_[cell];
}

// The jumps are those of Myers's applicative random-access stack.
Point State::AddPlace(Place::Role role, Point parent, Loop* loop) {
  graph_.budget.Spend(2);
  const Place& above = places_[parent];
  const Place& far = places_[above.jump];
  const bool doubles = above.depth - far.depth == far.depth - places_[far.jump].depth;
  places_.push_back({role, parent, doubles ? far.jump : parent, above.depth + 1, loop});
  return places_.size() - 1;
}

void State::Follow(const Way& way) {
  way_ = {way.guard, AddPlace(Place::kPlain, way.point, loop_)};
  graph_.anchor = way.guard;
}

Way State::Merge(const Ways& ways) {
  if (ways.size() == 1) return ways.front();
  Way merged = ways.front();
  for (const Way& way : ways) {
    merged.guard = Or(graph_, merged.guard, way.guard);
    for (Point other = way.point; other != merged.point;) {
      graph_.budget.Spend();
      Point& later = other > merged.point ? other : merged.point;
      const Place& place = places_[later];
      later = place.jump >= std::min(other, merged.point) ? place.jump : place.parent;
    }
  }
  merged.point = AddPlace(Place::kMerge, merged.point, loop_);
  places_.back().merged = ways;
  return merged;
}

void State::Write(Cell cell, Term value) {
  History& history = CellAt(cell);
  if (history.initial == nullptr) history.initial = graph_.Undefined(value->type);
  if (history.initial->type != value->type)
    throw Stop{Outcome::kUnsupported, "a variable is written with another type than its own"};
  if (!history.records.empty() && history.records.back().point == way_.point)
    history.records.pop_back();
  history.records.push_back({way_.point, value});
}

Point State::EntryOfLoopAround(Point point) const {
  const Place& place = places_[point];
  const Loop* const loop = place.role == Place::kLoopExit ? place.loop->parent : place.loop;
  return loop == nullptr ? 0 : loop->entry.point;
}

Term State::Read(Cell cell, Point point) {
  const auto after = [&](Point at) {
    return std::ranges::upper_bound(CellAt(cell).records, at, {}, &Record::point);
  };
  for (;; point = places_[point].parent) {
    graph_.budget.Spend();
    const auto next = after(point);
    const Record* const latest = next == cells_[cell].records.begin() ? nullptr : next - 1;
    // Nothing has written the cell since that point, but a later part of the loop may.
    const Point stop = std::max(latest == nullptr ? 0 : latest->point, EntryOfLoopAround(point));
    while (point > stop && places_[point].parent >= stop)
      point = places_[point].jump >= stop ? places_[point].jump : places_[point].parent;
    if (latest != nullptr && latest->point == point) return latest->value;
    if (point == 0) break;
    if (places_[point].role == Place::kPlain) continue;
    const Term value = Derive(cell, point);
    cells_[cell].records.insert(after(point), {point, value});
    return value;
  }
  if (cells_[cell].initial == nullptr)
    throw Stop{Outcome::kUnsupported, "a value is used before it is computed"};
  return cells_[cell].initial;
}

Term State::Derive(Cell cell, Point point) {
  const Budget::Level level(graph_.budget);
  const Place& place = places_[point];
  if (place.role == Place::kMerge) {
    Alternatives values;
    for (const Way& way : place.merged) values.push_back({way.guard, Read(cell, way.point)});
    return Join(graph_, values);
  }
  Loop& loop = *place.loop;
  if (place.role == Place::kLoopExit) {
    const Term inside = Read(cell, loop.exit.point);
    if (inside->level < loop.level) return inside;
    return MapLeaves(graph_, inside, [&](Term leaf) {
      if (leaf->level < loop.level) return leaf;
      // The guards of the ways out are constrained likewise, so each still picks its own value.
      const Term left = Constrain(graph_, Under(graph_, leaf, loop.exit.guard), loop.exit.guard);
      return AfterLoop(graph_, left, loop.level, loop.repeats);
    });
  }
  const Term first = Read(cell, place.parent);
  const Term value = streams_.Carry(graph_, streams_.Within(loop.site, cell),
                                    {loop.level, loop.entry.guard}, first);
  unchecked_.push_back({&loop, cell, first, value});
  return value;
}

Way State::EnterLoop(Site site, const Way& from) {
  if (level() == UINT8_MAX) throw Stop{Outcome::kOverBudget, "the loops nest too deep"};
  loop_ = &loops_.emplace_back(Loop{loop_, static_cast<uint8_t>(level() + 1), site, from});
  loop_->entry.point = AddPlace(Place::kLoopEntry, from.point, loop_);
  return loop_->entry;
}

bool State::CloseLoop(const Way& latch) {
  Loop& loop = *std::exchange(loop_, loop_->parent);
  loop.latch = latch;
  loop.repeats =
      latch.guard == nullptr ? graph_.Bool(false) : Minimize(graph_, latch.guard, loop.entry.guard);
  if (loop.tangle != nullptr) {
    streams_.Define(streams_.Within(loop.site, kTangle), loop.tangle,
                    graph_.Make(Kind::kTangle, loop.tangle->type, 0, {loop.repeats}));
  }
  return CheckStreams(loop.entry.point);
}

Point State::LeaveLoop(Loop& loop, const Way& exit) {
  loop.exit = exit;
  return AddPlace(Place::kLoopExit, places_[loop.entry.point].parent, &loop);
}

Term State::Tangle(Loop* loop) {
  const Type* const token = graph_.catalogue.token();
  if (loop == nullptr) return graph_.Constant(token, 0);
  if (loop->tangle == nullptr) {
    const Term first =
        graph_.Make(Kind::kTangle, token, 0, {loop->entry.guard, Tangle(loop->parent)});
    loop->tangle =
        streams_.Stream(graph_, streams_.Within(loop->site, kTangle), loop->level, first);
  }
  return loop->tangle;
}

bool State::CheckStreams(Point from) {
  bool hold = true;
  std::vector<Carried> of_other_loops;
  // Reading the next value of one stream can bring up others.
  while (!unchecked_.empty()) {
    const Carried carried = unchecked_.back();
    unchecked_.pop_back();
    graph_.budget.Spend();
    const Loop& loop = *carried.loop;
    if (loop.entry.point < from) {
      of_other_loops.push_back(carried);
    } else if (loop.latch.guard != nullptr) {
      const Term next = Read(carried.cell, loop.latch.point);
      hold &= streams_.Check(graph_, streams_.Within(loop.site, carried.cell),
                             {loop.level, loop.latch.guard}, carried.first, carried.value, next);
    }
  }
  unchecked_ = std::move(of_other_loops);
  return hold;
}

void State::Abandon(const Mark& mark) {
  loop_ = mark.loop;
  streams_.Forget(mark.definitions);
  std::erase_if(unchecked_,
                [&](const Carried& carried) { return carried.loop->entry.point >= mark.point; });
}

}  // namespace shadercache::prover
