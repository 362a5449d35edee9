#include "compiler/pipeline/source.h"

#include <algorithm>
#include <map>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "base/status_macros.h"
#include "compiler/spirv/parse.h"
#include "proto/source/bundle.h"
#include "proto/valid_utf8.h"

namespace shadercache {
namespace {

constexpr size_t kMaxMessages = 40;

bool IsHlsl(const spirv::Module& module) {
  return std::ranges::any_of(module.globals, [](const spirv::Instruction& each) {
    return each.op == spv::OpSource && each[0] == spv::SourceLanguageHLSL;
  });
}

// glslang puts t0, s0 and b0 all at binding 0 unless it is told to shift them. The module is not
// validated yet, so this reads only its names and decorations.
std::vector<std::string> SharedBindings(const spirv::Module& module, const char* severity) {
  std::map<spirv::Id, std::string> names;
  std::map<spirv::Id, BindingPoint> points;
  for (const spirv::Instruction& each : module.globals) {
    if (each.op == spv::OpName) names[each[0]] = each.StringAt(1);
    if (each.op != spv::OpDecorate) continue;
    if (each[1] == spv::DecorationDescriptorSet) points[each[0]].set = each[2];
    if (each[1] == spv::DecorationBinding) points[each[0]].binding = each[2];
  }
  const auto name = [&](spirv::Id id) { return names[id].empty() ? "a buffer" : names[id]; };
  std::map<BindingPoint, spirv::Id> owners;
  std::vector<std::string> messages;
  for (const auto& [id, point] : points) {
    const spirv::Id owner = owners.emplace(point, id).first->second;
    if (owner == id || messages.size() == kMaxMessages) continue;
    messages.push_back(ValidUtf8(absl::StrCat(
        source::kMainName, ": ", severity, ": ", name(owner), " and ", name(id), " share binding ",
        Name(point),
        "; shift registers apart with -fhlsl-iomap, -ftexture-binding-base and its kin")));
  }
  return messages;
}

}  // namespace

absl::StatusOr<internal::FrontEndOutput> CompileSource(FrontEnds& front_ends,
                                                       const std::string& bundle,
                                                       const Options& options) {
  ASSIGN_OR_RETURN(internal::FrontEndOutput output, front_ends.CompileSource(bundle, options));
  if (output.spirv().empty()) return output;
  ASSIGN_OR_RETURN(const spirv::Module module, spirv::Parse(output.spirv()));
  if (!IsHlsl(module) || options.front_end.Has(SourceFlag::kNoWarnings)) return output;
  const bool is_error = options.front_end.Has(SourceFlag::kWarningsAsErrors);
  const std::vector<std::string> shared = SharedBindings(module, is_error ? "error" : "warning");
  if (is_error && !shared.empty()) return absl::InvalidArgumentError(absl::StrJoin(shared, "\n"));
  output.mutable_warnings()->Add(shared.begin(), shared.end());
  return output;
}

}  // namespace shadercache
