#include "compiler/verifier/promises/static_checks.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "compiler/verifier/counterpart.h"
#include "compiler/verifier/promises/promises.h"

// An optimiser may drop code, and a promise with it. So each check looks for something that the
// candidate still does, without the promise under which the reference did it.

namespace shadercache::verifier {
namespace {

using Loss = std::optional<std::string>;

Loss LostDecoration(const Promises& before, const Promises& after) {
  for (const auto& [place, kept] : after.decorations) {
    if (!before.decorations.contains(place)) continue;
    for (const std::string& name : before.decorations.at(place)) {
      if (!kept.contains(name)) return absl::StrCat(name, " is gone from ", place);
    }
  }
  return std::nullopt;
}

// An access comes from one whose index had the same sources, or more before some were folded away.
Loss LostNonUniform(const Promises& before, const Promises& after) {
  for (const DescriptorAccess& access : after.accesses) {
    std::optional<std::pair<bool, Marking>> nearest;
    for (const DescriptorAccess& earlier : before.accesses) {
      if (earlier.array != access.array || !std::ranges::includes(earlier.index, access.index))
        continue;
      const std::pair match(earlier.index != access.index, earlier.marking);
      nearest = std::min(nearest.value_or(match), match);
    }
    if (nearest && access.marking < nearest->second)
      return "NonUniform is gone from an access to " + access.array;
  }
  return std::nullopt;
}

Loss LostNoContraction(const Promises& before, const Promises& after) {
  for (const std::string& place : before.precise_places) {
    if (after.contractible_places.contains(place))
      return "NoContraction is gone from arithmetic that reaches " + place;
  }
  for (const Operation& operation : before.precise) {
    const auto has_same_sources = [&](const Operation& other) {
      return other.second == operation.second;
    };
    if (after.contractible.contains(operation) && !after.precise.contains(operation) &&
        !operation.second.empty() && std::ranges::none_of(before.contractible, has_same_sources)) {
      return "NoContraction is gone from some of the arithmetic";
    }
  }
  return std::nullopt;
}

// Inlining and unrolling only add to these.
Loss LostEvent(const Promises& before, const Promises& after) {
  for (const auto& [event, count] : before.events) {
    const int left = after.events.contains(event) ? after.events.at(event).all : 0;
    if (left < count.live) return event + " was merged or dropped";
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> FindLostPromise(const spirv::Index& reference,
                                           const spirv::Index& candidate) {
  if (!PromisesAnything(reference.module())) return std::nullopt;
  for (const spirv::EntryPoint& entry : reference.entry_points()) {
    const spirv::EntryPoint* other = Counterpart(entry, candidate);
    if (other == nullptr) continue;
    const Promises before = FindPromises(reference, entry);
    const Promises after = FindPromises(candidate, *other);
    for (const auto find : {LostDecoration, LostNonUniform, LostNoContraction, LostEvent}) {
      if (const Loss loss = find(before, after)) return AboutEntryPoint(reference, entry, *loss);
    }
  }
  return std::nullopt;
}

}  // namespace shadercache::verifier
