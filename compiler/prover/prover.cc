#include "compiler/prover/prover.h"

#include <pthread.h>

#include <algorithm>
#include <functional>
#include <stdexcept>

#include <absl/strings/str_cat.h>

#include "compiler/prover/evaluate/walker.h"
#include "compiler/prover/refinement.h"

namespace shadercache::prover {
namespace {

// The budget grows with the modules, up to what takes a few seconds and about a gigabyte.
constexpr uint64_t kLeastSteps = 2'000'000;
constexpr uint64_t kStepsPerInstruction = 300;
constexpr uint64_t kMostSteps = 30'000'000;

uint64_t StepsFor(const spirv::Module& reference, const spirv::Module& candidate) {
  uint64_t instructions = 0;
  for (const spirv::Module* module : {&reference, &candidate}) {
    for (const spirv::Function& function : module->functions) {
      for (const spirv::Block& block : function.blocks) instructions += block.body.size();
    }
  }
  return std::min(kLeastSteps + kStepsPerInstruction * instructions, kMostSteps);
}

struct Strategy {
  Unrolling unrolling;
  Choices choices;
};

// One attempt at a pair of modules.
class Attempt {
 public:
  Attempt(const spirv::Module& reference, const spirv::Module& candidate, Strategy strategy,
          Budget& budget)
      : strategy_(strategy),
        budget_(budget),
        reference_(reference, catalogue_, budget),
        candidate_(candidate, catalogue_, budget),
        numberings_(NumberVariables(reference_, candidate_)) {}

  // Returns where the proof stops, if it does.
  std::optional<std::string> Run() {
    if (auto difference = CompareModuleSettings(reference_, candidate_)) return difference;
    const std::vector<spirv::EntryPoint>& originals = reference_.index().entry_points();
    const std::vector<spirv::EntryPoint>& entries = candidate_.index().entry_points();
    for (const spirv::EntryPoint& original : originals) {
      budget_.Spend(reference_.module().globals.size() / 4 + entries.size());
      const auto entry = std::ranges::find_if(entries, [&](const spirv::EntryPoint& each) {
        return each.model == original.model && each.name == original.name;
      });
      if (entry == entries.end()) return "the candidate lacks the entry point " + original.name;
      if (const auto stop = ProveEntryPoint(original, *entry))
        return originals.size() == 1 ? *stop : absl::StrCat("in ", original.name, ", ", *stop);
    }
    return std::nullopt;
  }

 private:
  std::optional<std::string> ProveEntryPoint(const spirv::EntryPoint& original,
                                             const spirv::EntryPoint& entry) {
    if (auto difference = CompareEntryPoints(reference_, original, candidate_, entry))
      return difference;
    Streams streams;
    Subject reference{reference_, original, numberings_.first, {}, streams.Within(0, 0)};
    Subject candidate{candidate_, entry, numberings_.second, {}, streams.Within(0, 1)};
    const auto kept = OutputsOf(candidate_, entry);
    for (const auto& [signature, variable] : OutputsOf(reference_, original)) {
      const Type* const type = reference_.Shape(reference_.index().Pointee(variable));
      const auto same = std::ranges::find(kept, signature, &std::pair<Signature, Id>::first);
      reference.outputs.emplace_back(variable, type);
      candidate.outputs.emplace_back(same == kept.end() ? 0 : same->second, type);
    }
    for (;; streams.Restart()) {
      Graph graph(catalogue_, budget_);
      graph.choices = strategy_.choices;
      Context optimised(graph, streams, candidate, nullptr);
      const Term actual = Walker(optimised, strategy_.unrolling).Run();
      Context unoptimised(graph, streams, reference, &optimised);
      const Term allowed = Walker(unoptimised, strategy_.unrolling).Run();
      if (!streams.Settle(actual != nullptr && allowed != nullptr)) continue;
      if (auto mismatch = FindMismatch(graph, streams, allowed, actual, unoptimised.terms_before))
        return mismatch;
      if (unoptimised.lost_wait != 0) {
        return absl::StrCat("the reference's loop at %", unoptimised.lost_wait,
                            " may wait for another invocation, and the candidate lacks it");
      }
      return optimised.hazards.FindNew(unoptimised.hazards);
    }
  }

  const Strategy strategy_;
  Budget& budget_;
  Catalogue catalogue_;
  Program reference_;
  Program candidate_;
  const std::pair<Numbering, Numbering> numberings_;
};

Result Try(const spirv::Module& reference, const spirv::Module& candidate, Strategy strategy) {
  Budget budget(StepsFor(reference, candidate));
  Result result;
  try {
    if (auto stop = Attempt(reference, candidate, strategy, budget).Run())
      result = {Outcome::kNotProved, *std::move(stop)};
  } catch (const Stop& stop) {
    result = {stop.outcome, stop.reason};
  } catch (const std::out_of_range&) {
    result = {Outcome::kUnsupported, "an instruction is not formed as the prover expects"};
  }
  result.steps = budget.spent();
  return result;
}

size_t CountLoops(const spirv::Module& module, uint32_t control_mask, uint32_t control) {
  size_t loops = 0;
  ForEachInBlocks(module, [&](const Instruction& each) {
    loops += each.op == spv::OpLoopMerge && (each[2] & control_mask) == control ? 1 : 0;
  });
  return loops;
}

// A failure is reported as the first attempt that came to an end saw it.
Result TryEachStrategy(const spirv::Module& reference, const spirv::Module& candidate) {
  // spirv-opt unrolls the loops that ask for it.
  Strategy strategy{Unrolling::kWhereAsked, Choices::kWholeWhileCheap};
  Result result = Try(reference, candidate, strategy);
  const auto retry = [&](Strategy other) {
    Result next = Try(reference, candidate, other);
    const uint64_t steps = result.steps + next.steps;
    if (next.outcome == Outcome::kProved || result.outcome == Outcome::kOverBudget)
      result = std::move(next);
    result.steps = steps;
  };
  if (result.reason == kCostlyChoice) {
    strategy.choices = Choices::kCut;
    retry(strategy);
    if (result.outcome == Outcome::kNotProved) retry({strategy.unrolling, Choices::kWhole});
  }
  constexpr uint32_t kUnroll = spv::LoopControlUnrollMask;
  if (result.outcome == Outcome::kOverBudget && CountLoops(candidate, kUnroll, kUnroll) > 0)
    retry({Unrolling::kNone, Choices::kCut});
  // Someone else may have unrolled other loops.
  if (result.outcome == Outcome::kNotProved &&
      CountLoops(candidate, kUnroll, 0) != CountLoops(reference, kUnroll, 0))
    retry({Unrolling::kAll, strategy.choices});
  return result;
}

// A term is as deep as the shader is long, and the caller's stack may be small.
bool RunOnLargeStack(std::function<void()> work) {
  constexpr size_t kBytesPerLevel = 4096;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, Budget::kMaxDepth * kBytesPerLevel);
  const auto run = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  pthread_t thread{};
  const bool started = pthread_create(&thread, &attributes, run, &work) == 0;
  pthread_attr_destroy(&attributes);
  return started && pthread_join(thread, nullptr) == 0;
}

}  // namespace

Result Prove(const spirv::Module& reference, const spirv::Module& candidate) {
  Result result;
  // The process is out of memory, and no outcome that could be stored would be true.
  if (!RunOnLargeStack([&] { result = TryEachStrategy(reference, candidate); }))
    throw std::bad_alloc();
  return result;
}

}  // namespace shadercache::prover
