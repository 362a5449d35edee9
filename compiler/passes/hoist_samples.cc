#include "compiler/passes/hoist_samples.h"

#include <algorithm>
#include <list>
#include <map>
#include <optional>

#include "compiler/spirv/control_flow.h"
#include "compiler/spirv/effects.h"
#include "compiler/spirv/uses.h"

namespace shadercache::passes {
namespace {

using spirv::Effect;
using spirv::Id;
using spirv::IdSet;
using spirv::Instruction;

// The instructions that one sample may take along.
constexpr size_t kMaxMovedWithSample = 32;

// One block of a run in which all always execute together, and what lies between it and the last.
struct Link {
  Id label = 0;
  // The values that the construct before it defines, and whether anything there must not be passed.
  IdSet skipped;
  bool fenced = false;
};

class RunFinder {
 public:
  RunFinder(const spirv::Index& index, const spirv::Function& function)
      : index_(index), function_(function), flow_(index, function) {}

  std::vector<std::vector<Link>> Find() const {
    std::vector<std::vector<Link>> runs;
    IdSet taken;
    for (const spirv::Block& block : function_.blocks) {
      std::vector<Link> run;
      for (std::optional<Link> link = Link{block.label}; link && taken.insert(link->label).second;
           link = Next(run.back().label)) {
        run.push_back(*std::move(link));
      }
      if (!run.empty()) runs.push_back(std::move(run));
    }
    return runs;
  }

 private:
  std::optional<Link> Next(Id label) const {
    const spirv::Words& successors = flow_.Successors(label);
    const Instruction* merge = MergeOf(*flow_.Find(label));
    if (successors.size() == 1) {
      const Id next = successors[0];
      const Instruction* loop = MergeOf(*flow_.Find(next));
      if (loop != nullptr && loop->op == spv::OpLoopMerge) return Over(label, (*loop)[0]);
      if (flow_.Predecessors(next).size() == 1) return Link{next};
    }
    return merge != nullptr && merge->op == spv::OpSelectionMerge ? Over(label, (*merge)[0])
                                                                  : std::nullopt;
  }

  // Empty unless all that leaves `from` comes to `to`, and nothing else does.
  std::optional<Link> Over(Id from, Id to) const {
    Link link{to};
    IdSet inside = {from};
    for (std::vector<Id> pending = {from}; !pending.empty();) {
      const Id label = pending.back();
      pending.pop_back();
      // A return, a discard, or a break that leads to one.
      if (flow_.Successors(label).empty()) return std::nullopt;
      for (const Id next : flow_.Successors(label)) {
        if (next == from || !flow_.Dominates(from, next)) return std::nullopt;
        if (next == to || !inside.insert(next).second) continue;
        pending.push_back(next);
        for (const Instruction& instruction : flow_.Find(next)->body) {
          link.skipped.insert(instruction.id);
          link.fenced = link.fenced || EffectOf(index_, instruction) == Effect::kAny;
        }
      }
    }
    const spirv::Words& sources = flow_.Predecessors(to);
    const bool closed = !sources.empty() &&
                        std::ranges::all_of(sources, [&](Id id) { return inside.contains(id); });
    return closed ? std::optional(std::move(link)) : std::nullopt;
  }

  const spirv::Index& index_;
  const spirv::Function& function_;
  const spirv::ControlFlow flow_;
};

using Code = std::list<Instruction>;

// Works through one run. It gathers samples behind the latest one that could not be moved.
class Hoister {
 public:
  Hoister(const spirv::Index& index, const absl::flat_hash_map<Id, uint32_t>& uses)
      : index_(index), uses_(uses) {}

  size_t moved() const { return moved_; }

  void Visit(const Link& link, Code& block) {
    if (link.fenced) group_.reset();
    if (group_) group_->unavailable.insert(link.skipped.begin(), link.skipped.end());
    for (auto next = block.begin(); next != block.end();) {
      const auto at = next++;
      const Effect effect = EffectOf(index_, *at);
      if (effect == Effect::kAny) group_.reset();
      if (effect == Effect::kSamples && !(group_ && TryToMove({&block, at})))
        group_ = Group{.last = {&block, at}};
      if (!group_) continue;
      if (effect == Effect::kNone) {
        group_->movable[at->id] = {&block, at, order_++};
      } else {
        group_->unavailable.insert(at->id);
      }
    }
  }

 private:
  struct Place {
    Code* block = nullptr;
    Code::iterator at;
    size_t order = 0;
  };

  struct Group {
    // The last of its samples, after which the next one goes.
    Place last;
    // What has been defined since the first: values that can come up, and those that cannot or
    // that would have to be waited for.
    absl::flat_hash_map<Id, Place> movable;
    IdSet unavailable;
    uint32_t live_words = 0;
  };

  // What must come up with `sample`, in order. Empty if it cannot.
  std::optional<std::vector<Place>> Needs(const Place& sample) const {
    std::vector<Place> needs = {{sample.block, sample.at, order_}};
    IdSet seen;
    for (size_t i = 0; i < needs.size(); ++i) {
      for (const Id operand : IdOperands(*needs[i].at)) {
        if (group_->unavailable.contains(operand) || needs.size() > kMaxMovedWithSample)
          return std::nullopt;
        const auto found = group_->movable.find(operand);
        if (found != group_->movable.end() && seen.insert(operand).second)
          needs.push_back(found->second);
      }
    }
    std::ranges::sort(needs, {}, &Place::order);
    return needs;
  }

  // The words that stay live on the way down, since something left behind uses them. Empty if that
  // is a sampled image, which must stay in its users' block.
  std::optional<uint32_t> LiveWords(const std::vector<Place>& needs) const {
    absl::flat_hash_map<Id, uint32_t> used_here;
    for (const Place& need : needs) {
      for (const Id operand : IdOperands(*need.at)) ++used_here[operand];
    }
    uint32_t words = 0;
    for (const Place& need : needs) {
      const Instruction& value = *need.at;
      if (!uses_.contains(value.id) || uses_.at(value.id) == used_here[value.id]) continue;
      if (value.op == spv::OpSampledImage && need.block != group_->last.block) return std::nullopt;
      words += std::clamp<uint64_t>(index_.Length(value.type), 1, kMaxHoistedWords);
    }
    return words;
  }

  bool TryToMove(const Place& sample) {
    const std::optional<std::vector<Place>> needs = Needs(sample);
    const std::optional<uint32_t> words = needs ? LiveWords(*needs) : std::nullopt;
    if (!words || group_->live_words + *words > kMaxHoistedWords) return false;
    group_->live_words += *words;
    bool changed = false;
    for (const Place& need : *needs) {
      Place& last = group_->last;
      changed = changed || need.block != last.block || need.at != std::next(last.at);
      last.block->splice(std::next(last.at), *need.block, need.at);
      last.at = need.at;
      group_->movable.erase(need.at->id);
    }
    moved_ += changed ? 1 : 0;
    return true;
  }

  const spirv::Index& index_;
  const absl::flat_hash_map<Id, uint32_t>& uses_;
  std::optional<Group> group_;
  size_t order_ = 0;
  size_t moved_ = 0;
};

}  // namespace

size_t HoistSamples(spirv::Module& module) {
  const spirv::Module before = module;
  const spirv::Index index(before);
  absl::flat_hash_map<Id, uint32_t> uses;
  ForEachInBlocks(before, [&](const Instruction& user) {
    for (const Id operand : IdOperands(user)) ++uses[operand];
  });
  size_t moved = 0;
  for (size_t number = 0; number < module.functions.size(); ++number) {
    std::vector<spirv::Block>& blocks = module.functions[number].blocks;
    std::map<Id, Code> code;
    for (const spirv::Block& block : blocks)
      code[block.label].assign(block.body.begin(), block.body.end());
    for (const std::vector<Link>& run : RunFinder(index, before.functions[number]).Find()) {
      Hoister hoister(index, uses);
      for (const Link& link : run) hoister.Visit(link, code[link.label]);
      moved += hoister.moved();
    }
    for (spirv::Block& block : blocks)
      block.body.assign(code[block.label].begin(), code[block.label].end());
  }
  return moved;
}

}  // namespace shadercache::passes
