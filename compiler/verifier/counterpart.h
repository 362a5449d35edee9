#pragma once

#include "compiler/spirv/index.h"
#include "compiler/spirv/resources.h"
#include "proto/conversions.h"

namespace shadercache::verifier {

/// The entry point of `other` that stands for `entry`: by name, unless its stage has only one.
/// Null if there is none.
inline const spirv::EntryPoint* Counterpart(const spirv::EntryPoint& entry,
                                            const spirv::Index& other) {
  const spirv::EntryPoint* same_stage = nullptr;
  int count = 0;
  for (const spirv::EntryPoint& each : other.entry_points()) {
    if (each.model != entry.model) continue;
    if (each.name == entry.name) return &each;
    same_stage = &each;
    ++count;
  }
  return count == 1 ? same_stage : nullptr;
}

/// `finding`, after the entry point's stage and name if its module has several.
inline std::string AboutEntryPoint(const spirv::Index& index, const spirv::EntryPoint& entry,
                                   const std::string& finding) {
  if (index.entry_points().size() < 2 || finding.empty()) return finding;
  return Name(spirv::StageOf(entry.model)) + " entry point " + entry.name + ": " + finding;
}

}  // namespace shadercache::verifier
