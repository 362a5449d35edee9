#include "compiler/source/hlsl/locations.h"

#include <cstdlib>
#include <map>
#include <regex>

#include <absl/strings/ascii.h>

#include "base/status_macros.h"
#include "compiler/source/hlsl/rewrite.h"
#include "compiler/source/refusal.h"
#include "compiler/spirv/index.h"

namespace shadercache::source::hlsl {
namespace {

struct Varying {
  spirv::Id id = 0;
  // As the source spells it.
  std::string semantic;
  uint32_t location = 0;
  uint32_t size = 0;
  // glslang makes a variable of each element of an array, named with its subscripts.
  std::vector<uint32_t> subscripts;
};

std::vector<uint32_t> SubscriptsIn(const std::string& name) {
  std::vector<uint32_t> subscripts;
  for (size_t at = name.find('['); at != std::string::npos; at = name.find('[', at + 1))
    subscripts.push_back(std::strtoul(&name[at + 1], nullptr, 10));
  return subscripts;
}

uint32_t LocationsIn(const spirv::Index& index, spirv::Id id) {
  const spirv::Instruction& type = index[id];
  if (type.op == spv::OpTypeVector) return type[1] > 2 && index[type[0]][0] == 64 ? 2 : 1;
  if (type.op == spv::OpTypeArray || type.op == spv::OpTypeMatrix)
    return index.Length(id) * LocationsIn(index, type[0]);
  if (type.op != spv::OpTypeStruct) return 1;
  uint32_t sum = 0;
  for (const spirv::Id member : type.operands) sum += LocationsIn(index, member);
  return sum;
}

std::map<spirv::Id, std::string> SemanticsOf(const Tokens& tokens, const spirv::Module& module) {
  std::map<std::string, std::string> spellings;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const std::string word(tokens[at]);
    if (tokens[at - 1] == ":") spellings.emplace(absl::AsciiStrToUpper(word), word);
  }
  std::map<spirv::Id, std::string> semantics;
  for (const spirv::Instruction& each : module.globals) {
    if (each.op != spv::OpDecorateString || each[1] != spv::DecorationUserSemantic) continue;
    const std::string upper = each.StringAt(2);
    semantics[each[0]] = spellings.try_emplace(upper, upper).first->second;
  }
  return semantics;
}

// In the order of their declarations.
std::vector<Varying> VaryingsOf(const Tokens& tokens, const spirv::Index& index,
                                spv::StorageClass storage) {
  const spv::ExecutionModel model = index.entry_points().front().model;
  const bool is_arrayed =
      model == spv::ExecutionModelTessellationControl ||
      (storage == spv::StorageClassInput && (model == spv::ExecutionModelTessellationEvaluation ||
                                             model == spv::ExecutionModelGeometry));
  std::map<spirv::Id, std::string> semantics = SemanticsOf(tokens, index.module());
  std::vector<Varying> varyings;
  for (const spirv::Instruction& each : index.module().globals) {
    const std::optional<uint32_t> location = index.Decoration(each.id, spv::DecorationLocation);
    if (each.op != spv::OpVariable || each[0] != storage || !location) continue;
    spirv::Id type = index.Pointee(each.id);
    if (is_arrayed && !index.Has(each.id, spv::DecorationPatch) &&
        index[type].op == spv::OpTypeArray)
      type = index.Element(type);
    varyings.push_back({each.id, semantics[each.id], *location, LocationsIn(index, type),
                        SubscriptsIn(index.Name(each.id))});
  }
  std::ranges::stable_sort(
      varyings, {}, [](const Varying& each) { return std::tie(each.location, each.subscripts); });
  return varyings;
}

// Where DXC, too, gives a system value a location.
bool IsPlainVariable(const std::string& semantic, spv::ExecutionModel model,
                     spv::StorageClass storage) {
  static const std::regex passed_on("SV_(TARGET\\d*|(VERTEXID|INSTANCEID)0?)");
  const std::string upper = absl::AsciiStrToUpper(semantic);
  if (!upper.starts_with("SV_") || std::regex_match(upper, passed_on)) return true;
  return model == spv::ExecutionModelVertex && storage == spv::StorageClassInput &&
         upper.starts_with("SV_POSITION");
}

absl::Status Locate(const Tokens& tokens, const spirv::Index& index, spv::StorageClass storage,
                    std::map<spirv::Id, uint32_t>& locations) {
  const spv::ExecutionModel model = index.entry_points().front().model;
  const bool is_input = storage == spv::StorageClassInput;
  std::vector<Varying> varyings = VaryingsOf(tokens, index, storage);
  // Between the two tessellation stages DXC goes by the alphabet.
  const bool is_sorted = model == (is_input ? spv::ExecutionModelTessellationEvaluation
                                            : spv::ExecutionModelTessellationControl);
  if (is_sorted) std::ranges::stable_sort(varyings, {}, &Varying::semantic);
  uint32_t next = 0;
  std::map<std::pair<std::string, uint32_t>, uint32_t> filled;
  for (const auto& [id, semantic, location, size, subscripts] : varyings) {
    if (!IsPlainVariable(semantic, model, storage))
      return RefuseFeature("the semantic " + semantic + " in this stage");
    // In a patch or among targets, glslang gives all elements of an array the location of the
    // first.
    uint32_t& before = filled[{semantic, location}];
    locations[id] =
        is_sorted && location < kGivenLocations ? next : location % kGivenLocations + before;
    before += size;
    next += size;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status AssignLocations(const Tokens& tokens, spirv::Module& module) {
  const spirv::Index index(module);
  std::map<spirv::Id, uint32_t> locations;
  for (const spv::StorageClass storage : {spv::StorageClassInput, spv::StorageClassOutput})
    RETURN_IF_ERROR(Locate(tokens, index, storage, locations));
  for (spirv::Instruction& each : module.globals) {
    if (each.op == spv::OpDecorate && each[1] == spv::DecorationLocation &&
        locations.contains(each[0]))
      each.operands[2] = locations[each[0]];
  }
  return absl::OkStatus();
}

void DropSemantics(spirv::Module& module) {
  std::erase_if(module.globals, [](const spirv::Instruction& each) {
    return each.op == spv::OpDecorateString || each.op == spv::OpMemberDecorateString ||
           (each.op == spv::OpDecorateId && each[1] == spv::DecorationCounterBuffer) ||
           (each.op == spv::OpExtension && each.StringAt(0) == "SPV_GOOGLE_hlsl_functionality1");
  });
}

}  // namespace shadercache::source::hlsl
