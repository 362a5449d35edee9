#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "compiler/spirv/index.h"

namespace shadercache::verifier {

/// The names of what a value is computed from. Unlike ids, they hold from one module to another.
using SourceNames = std::set<std::string>;

/// How far an access to an array of descriptors is marked NonUniform. Vulkan wants it on the very
/// operand that the access takes; some front ends mark only an earlier step, which drivers honour.
enum class Marking { kNone, kEarlierStep, kOperand };

struct DescriptorAccess {
  std::string array;
  SourceNames index;
  Marking marking = Marking::kNone;
};

using Operation = std::pair<spv::Op, SourceNames>;

/// How often something is in the code, and how often where no constant can rule it out.
struct Count {
  int all = 0;
  int live = 0;
};

/// What one entry point asks of a driver that running it on one device may not show.
struct Promises {
  /// For each variable that it uses, and each member of one: Volatile, Coherent and Invariant.
  std::map<std::string, std::set<std::string>> decorations;
  /// "a barrier", "a Volatile access to binding 0:1".
  std::map<std::string, Count> events;
  std::vector<DescriptorAccess> accesses;
  /// Float arithmetic with and without NoContraction.
  std::set<Operation> precise;
  std::set<Operation> contractible;
  /// The outputs and buffers that only the first kind reaches, and those that the second does.
  std::set<std::string> precise_places;
  std::set<std::string> contractible_places;
};

/// Quick. If it says no, there is nothing to lose.
bool PromisesAnything(const spirv::Module& module);

Promises FindPromises(const spirv::Index& index, const spirv::EntryPoint& entry);

}  // namespace shadercache::verifier
