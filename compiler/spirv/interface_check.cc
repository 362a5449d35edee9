#include "compiler/spirv/interface_check.h"

#include <algorithm>
#include <vector>

#include <absl/strings/str_cat.h>

#include "compiler/spirv/module.h"
#include "proto/conversions.h"

namespace shadercache::spirv {
namespace {

// One thing that an engine can see of a shader.
struct Part {
  std::string place;
  std::string name;
  std::string description;
  bool is_binding = false;
};

template <typename Message>
void ClearNames(Message& message) {
  message.clear_name();
  if constexpr (requires { message.members(); }) {
    for (auto& member : *message.mutable_members()) ClearNames(member);
  }
  if constexpr (requires { message.block(); }) {
    if (message.has_block()) ClearNames(*message.mutable_block());
  }
}

std::string PlaceOf(const char* direction, const v1::StageVariable& variable) {
  if (variable.has_built_in())
    return absl::StrCat("built-in ", direction, " ", variable.built_in());
  if (variable.has_location()) return absl::StrCat(direction, " at location ", variable.location());
  return absl::StrCat(direction, " block");
}

std::vector<Part> PartsOf(const v1::Reflection& reflection, const Leeway& leeway) {
  std::vector<Part> parts;
  const auto add = [&](std::string place, auto message) {
    std::string name = message.name();
    if (leeway.names) ClearNames(message);
    parts.push_back({std::move(place), std::move(name), message.SerializeAsString()});
  };
  for (v1::EntryPoint entry : reflection.entry_points()) {
    const std::string owner = absl::StrCat(Name(entry.stage()), " entry point ", entry.name());
    for (const auto& input : entry.inputs()) add(PlaceOf("input", input) + " of " + owner, input);
    for (const auto& output : entry.outputs()) {
      add(PlaceOf("output", output) + " of " + owner, output);
    }
    entry.clear_inputs();
    entry.clear_outputs();
    for (const v1::ExecutionMode& mode : entry.execution_modes()) {
      parts.push_back({.place = absl::StrCat("execution mode ", mode.mode(), " of ", owner),
                       .description = mode.SerializeAsString()});
    }
    entry.clear_execution_modes();
    parts.push_back({.place = owner, .description = entry.SerializeAsString()});
  }
  for (const v1::Binding& binding : reflection.bindings()) {
    add(absl::StrCat("binding ", binding.set(), ":", binding.binding()), binding);
    parts.back().is_binding = true;
  }
  for (const auto& block : reflection.push_constants()) add("the push constant block", block);
  for (const auto& constant : reflection.specialization_constants()) {
    add(absl::StrCat("specialization constant ", constant.id()), constant);
  }
  return parts;
}

std::string Label(const Part& part) {
  return part.name.empty() ? part.place : absl::StrCat(part.place, " (", part.name, ")");
}

}  // namespace

std::optional<std::string> InterfaceChange(const v1::Reflection& before,
                                           const v1::Reflection& after, const Leeway& leeway) {
  if (!leeway.spirv_version && before.spirv_version() != after.spirv_version()) {
    return absl::StrCat("the SPIR-V version went from ", VersionName(before.spirv_version()),
                        " to ", VersionName(after.spirv_version()));
  }
  if (before.SerializeAsString() == after.SerializeAsString()) return std::nullopt;

  std::vector<Part> added = PartsOf(after, leeway);
  std::vector<Part> lost;
  for (Part& part : PartsOf(before, leeway)) {
    const auto same = std::ranges::find_if(added, [&](const Part& other) {
      return other.place == part.place && other.description == part.description;
    });
    if (same != added.end()) {
      added.erase(same);
    } else {
      lost.push_back(std::move(part));
    }
  }
  for (const Part& part : lost) {
    if (std::ranges::find(added, part.place, &Part::place) != added.end()) {
      return Label(part) + " changed";
    }
    if (!(part.is_binding && leeway.dropped_bindings)) return Label(part) + " is gone";
  }
  if (!added.empty()) return Label(added.front()) + " is new";
  return std::nullopt;
}

}  // namespace shadercache::spirv
