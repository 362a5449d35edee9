// The walker's three ways through a loop: by each of its iterations, by its only one, or by one
// that stands for all.

#include <algorithm>

#include "compiler/prover/evaluate/walker.h"
#include "compiler/prover/terms/decisions.h"
#include "compiler/spirv/control_flow.h"

namespace shadercache::prover {
namespace {

constexpr uint32_t kMaxAskedIterations = 4096;
constexpr uint32_t kMaxOtherIterations = 64;

// The parts of a loop's site, besides its cells.
constexpr uint32_t kIterations = ~1U;
constexpr uint32_t kAnyIteration = ~2U;

}  // namespace

// Of the loop controls, those that state how often a loop runs or what its iterations share.
void Walker::NotePromises(const Routine::Block& header, Term guard, Term subject) {
  constexpr uint32_t kHints = uint32_t{spv::LoopControlUnrollMask} | spv::LoopControlDontUnrollMask;
  const Instruction& merge = *MergeOf(*header.source);
  if ((merge[2] & ~kHints) == 0) return;
  Catalogue::Key promises(merge.operands.begin() + 1, merge.operands.end());
  promises[0] = spv::OpLoopMerge;
  promises[1] &= ~kHints;
  graph_.origin = {spv::OpLoopMerge, header.source->label};
  if (subject == nullptr) subject = context_.effects();
  context_.hazards.Note(Risk::kDecoration, graph_.catalogue.Sign(promises), {&subject, 1}, guard);
}

void Walker::WalkLoop(const Frame& frame, uint32_t header, const Way& way, Jumps& jumps) {
  const Budget::Level level(graph_.budget);
  const Routine::Block& block = frame.routine.blocks()[header];
  state_.Follow(way);
  NotePromises(block, way.guard, nullptr);
  graph_.StartLoop(state_.level() + 1);
  Frame loop = frame;
  loop.site = context_.streams.Within(frame.site, block.source->label);
  const auto plan = [&]() -> Streams::Plan& { return context_.streams.PlanOf(loop.site); };
  const auto attempt = [&](const auto& walk) {
    const State::Mark mark = state_.mark();
    const size_t hazards = context_.hazards.size();
    if (walk()) return true;
    state_.Abandon(mark);
    context_.hazards.Forget(hazards);
    return false;
  };

  const bool unrolls = unrolling_ == Unrolling::kAll ||
                       (unrolling_ == Unrolling::kWhereAsked && block.asks_to_unroll);
  if (unrolls && !plan().is_uncounted) {
    if (attempt([&] { return Unroll(loop, header, way, /*only_once=*/false, jumps); })) return;
    plan().is_uncounted = true;
  }
  for (bool may_run_once = true;;) {
    if (plan().runs_once) {
      if (attempt([&] { return Unroll(loop, header, way, /*only_once=*/true, jumps); })) return;
      plan().runs_once = may_run_once = false;
    }
    if (attempt([&] { return Summarize(loop, header, way, may_run_once, jumps); })) return;
  }
}

bool Walker::Unroll(const Frame& frame, uint32_t header, const Way& way, bool only_once,
                    Jumps& jumps) {
  const Routine::Block& block = frame.routine.blocks()[header];
  const uint32_t end = block.loop_end;
  const auto leaves = [&](const Jump& jump) { return jump.target < header || jump.target >= end; };
  const uint32_t limit = only_once              ? 1
                         : block.asks_to_unroll ? kMaxAskedIterations
                                                : kMaxOtherIterations;
  const Site iterations = context_.streams.Within(frame.site, kIterations);
  Frame iteration = frame;
  Way entry = way;
  for (uint32_t i = 0; i < limit; ++i) {
    iteration.site = context_.streams.Within(iterations, i);
    Jumps inner;
    WalkBlock(iteration, header, entry, inner);
    for (uint32_t position = header + 1;;) {
      // The count is a constant if every iteration either surely goes on, or surely does not.
      if (!only_once && std::ranges::any_of(inner, leaves) && !std::ranges::all_of(inner, leaves))
        return false;
      if (position == end) break;
      const uint32_t next = std::max(position + 1, frame.routine.blocks()[position].loop_end);
      WalkBlocks(iteration, std::exchange(position, next), next, inner);
    }
    entry = Gather(inner, header);
    if (entry.guard != nullptr) continue;
    jumps.insert(jumps.end(), inner.begin(), inner.end());
    return true;
  }
  return false;
}

bool Walker::Summarize(const Frame& frame, uint32_t header, const Way& way, bool may_run_once,
                       Jumps& jumps) {
  const Routine::Block& block = frame.routine.blocks()[header];
  Frame iteration = frame;
  iteration.site = context_.streams.Within(frame.site, kAnyIteration);
  Jumps exits;
  WalkBlock(iteration, header, state_.EnterLoop(frame.site, way), exits);
  WalkBlocks(iteration, header + 1, block.loop_end, exits);
  const Way latch = Gather(exits, header);
  if (latch.guard == nullptr && may_run_once) {
    context_.streams.PlanOf(frame.site).runs_once = true;
    return false;
  }
  // All that there is to see of a loop that never ends is the stream of its effects.
  if (exits.empty()) exits.push_back({kEndOfInvocation, latch});
  Ways ways;
  for (const Jump& each : exits) ways.push_back(each.way);
  const Way exit = state_.Merge(ways);
  Loop& loop = *state_.loop();
  graph_.origin = {spv::OpLoopMerge, block.source->label};
  if (!state_.CloseLoop(latch)) return false;

  const auto after = [&](Term term) { return AfterLoop(graph_, term, loop.level, loop.repeats); };
  const Term ending = graph_.MakeAt(loop.level - 1, Kind::kLast, graph_.catalogue.token(),
                                    loop.level, {graph_.Bool(true), loop.repeats});
  context_.hazards.Note(Risk::kLoop, 0, {&ending, 1}, way.guard);
  NotePromises(block, way.guard, ending);
  if (loop.skips_read && !context_.IsCandidates(ending)) context_.lost_wait = block.source->label;
  const Point left = state_.LeaveLoop(loop, exit);
  for (const Jump& each : exits) {
    const Term guard = And(graph_, after(Constrain(graph_, each.way.guard, exit.guard)), way.guard);
    if (guard != graph_.Bool(false)) jumps.push_back({each.target, {guard, left}});
  }
  return true;
}

}  // namespace shadercache::prover
