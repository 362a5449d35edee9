#include "compiler/source/hlsl/unsupported.h"

#include <regex>

#include <absl/strings/ascii.h>
#include <spirv/unified1/GLSL.std.450.h>

#include "base/status_macros.h"
#include "compiler/source/hlsl/rewrite.h"
#include "compiler/source/hlsl/side_effects.h"
#include "compiler/source/refusal.h"
#include "compiler/spirv/index.h"

namespace shadercache::source::hlsl {
namespace {

// Those that glslang or we carry out, and those that DXC's SPIR-V does not show either.
bool IsKnownAttribute(const std::string& name) {
  static const std::regex known(
      "vk::(binding|builtin|constant_id|counter_binding|global_cbuffer_binding|image_format|"
      "input_attachment_index|location|offset|push_constant)|spv::\\w+|"
      "allow_uav_condition|branch|call|domain|earlydepthstencil|fastopt|flatten|forcecase|instance|"
      "loop|maxtessfactor|maxvertexcount|noinline|numthreads|outputcontrolpoints|outputtopology|"
      "partitioning|patchconstantfunc|rootsignature|shader|unroll");
  return std::regex_match(absl::AsciiStrToLower(name), known);
}

// `at` is the attribute's first word.
absl::Status CheckAttribute(const Tokens& tokens, size_t at) {
  const size_t end = tokens.Until(at, {"(", ","});
  const std::string name = tokens.Text({at, end});
  if (!IsKnownAttribute(name)) return RefuseFeature("the attribute " + name, tokens.Place(at));
  if (name == "vk::location" && tokens.Number({end + 1, tokens.Partner(end)}) >= kGivenLocations)
    return RefuseFeature("so high a vk::location", tokens.Place(at));
  if (name == "vk::builtin" && tokens[end + 1] != "\"PointSize\"")
    return RefuseFeature(tokens.Text({at, end + 3}), tokens.Place(at));
  return absl::OkStatus();
}

absl::Status CheckAttributes(const Tokens& tokens, Range range) {
  for (size_t at = range.begin; at < range.end; ++at) {
    const bool is_double = tokens[at] == "[" && tokens[at + 1] == "[";
    if (!is_double) continue;
    for (size_t word = at + 2; tokens.IsIdentifier(word); word = tokens.Until(word, {","}) + 1)
      RETURN_IF_ERROR(CheckAttribute(tokens, word));
  }
  return absl::OkStatus();
}

absl::Status CheckFunction(const Tokens& tokens, const Outline& outline,
                           const Declaration& function) {
  for (size_t at = function.attributes.begin; at < function.attributes.end;
       at = tokens.Partner(at) + 1) {
    if (tokens.IsIdentifier(at + 1)) RETURN_IF_ERROR(CheckAttribute(tokens, at + 1));
  }
  RETURN_IF_ERROR(CheckAttributes(tokens, {function.attributes.begin, function.body.end}));
  for (size_t at = function.body.begin; at < function.body.end; ++at) {
    if (tokens[at + 1] != "(" || !tokens.Is(tokens.Partner(at + 1) + 1, {".", "["})) continue;
    const Declaration* callee = outline.Find(Declaration::kFunction, tokens[at]);
    if (callee == nullptr || !outline.HoldsResource(callee->type)) continue;
    return RefuseFeature(absl::StrCat("using the resource that ", callee->name,
                                      " returns in place, a ", callee->type),
                         tokens.Place(at));
  }
  return absl::OkStatus();
}

// glslang takes * between matrices for mul.
absl::Status CheckProducts(const Tokens& tokens, const Expressions& expressions, Range range) {
  for (size_t at = range.begin; at < range.end; ++at) {
    if (!tokens.Is(at, {"*", "*="})) continue;
    const Range right =
        tokens[at] == "*" ? expressions.After(at) : Range{at + 1, tokens.Until(at, {",", ";"})};
    if (!expressions.TypeOf(right).is_matrix()) continue;
    Range left = expressions.Before(at);
    while (tokens.Is(left.begin - 1, {"*", "/"}))
      left.begin = expressions.Before(left.begin - 1).begin;
    if (expressions.TypeOf(left).is_matrix())
      return RefuseFeature("* between matrices, which multiplies each pair of elements",
                           tokens.Place(at));
  }
  return absl::OkStatus();
}

// glslang initializes them before the entry point, and DXC when they are first reached.
absl::Status CheckLocalStatics(const Tokens& tokens, const Expressions& expressions, Range body) {
  for (size_t at = body.begin; at < body.end; ++at) {
    const size_t equals = tokens[at] == "static" ? tokens.Until(at, {"=", ";"}) : at;
    if (tokens[at] != "static" || tokens[equals] != "=" || tokens[equals + 1] == "{" ||
        tokens.Holds({at, equals}, {"const"}))
      continue;
    if (!expressions.TypeOf({equals + 1, tokens.Until(equals, {",", ";"})}).is_constant) {
      return RefuseFeature("the static variable " + tokens.Text(expressions.Before(equals)) +
                               ", whose initializer is no constant",
                           tokens.Place(at));
    }
  }
  return absl::OkStatus();
}

// In a compute shader DXC takes them across quads of threads, and glslang takes them for zero.
absl::Status CheckDerivatives(const Tokens& tokens, const Outline& outline, Range body) {
  for (size_t at = body.begin; at < body.end; ++at) {
    const bool derives =
        tokens.Is(at, {"ddx", "ddy", "ddx_fine", "ddy_fine", "ddx_coarse", "ddy_coarse", "fwidth",
                       "Sample", "SampleBias", "SampleCmp", "CalculateLevelOfDetail",
                       "CalculateLevelOfDetailUnclamped"});
    if (derives && tokens[at + 1] == "(" &&
        outline.Find(Declaration::kFunction, tokens[at]) == nullptr)
      return RefuseFeature(
          std::string(tokens[at]) + ", which takes derivatives, in a compute shader",
          tokens.Place(at));
  }
  return absl::OkStatus();
}

absl::Status CheckVariable(const Tokens& tokens, const Outline& outline,
                           const Declaration& variable, const FrontEndOptions& options) {
  const auto refuse = [&](const std::string& feature) {
    return RefuseFeature(feature, tokens.Place(variable.name_at));
  };
  if (variable.parent && outline.all()[*variable.parent].kind == Declaration::kBuffer) {
    if (tokens.Holds(variable.specifiers, {"static", "groupshared"}))
      return refuse("the static variable " + variable.name + " inside a cbuffer");
    if (outline.HoldsResource(variable.type))
      return refuse("the resource " + variable.name + " inside a cbuffer");
  }
  if (!outline.IsExternal(variable)) return absl::OkStatus();
  if (tokens.Holds(variable.specifiers, {"const"}) && variable.body.end != 0) {
    return refuse("a global that is const but not static, which DXC makes a uniform without its " +
                  ("initializer: " + variable.name));
  }
  if (!IsResource(variable.type) && outline.HoldsResource(variable.type) &&
      !options.Has(SourceFlag::kAutoBindUniforms))
    return refuse("binding the resources inside the structure " + variable.name);
  return absl::OkStatus();
}

bool WorksOnElements(const spirv::Instruction& each) {
  if (each.op == spv::OpExtInst) return each[1] != GLSLstd450MatrixInverse;
  return each.op >= spv::OpDPdx && each.op <= spv::OpFwidthCoarse;
}

absl::Status CheckOperation(const spirv::Index& index, const spirv::Instruction& each) {
  if (WorksOnElements(each) && index[each.type].op == spv::OpTypeMatrix)
    return RefuseFeature("an intrinsic, such as abs or lerp, on each element of a matrix");
  if (each.op == spv::OpStore && index.TypeOf(each[1]).op == spv::OpTypeImage &&
      index.TypeOf(each[1])[6] != index[index.Pointee(each[0])][6])
    return RefuseFeature("passing an image to a parameter or variable of another vk::image_format");
  const bool is_modf = each.op == spv::OpExtInst && each[1] == GLSLstd450Modf;
  if ((is_modf || each.op == spv::OpStore) &&
      index.TypeOf(each[is_modf ? 3 : 0]).op != spv::OpTypePointer)
    return RefuseFeature("an out argument of another type than its parameter");
  return absl::OkStatus();
}

absl::Status CheckGlobal(const spirv::Index& index, const spirv::Instruction& each) {
  if (each.op == spv::OpVariable && index.Has(each.id, spv::DecorationLocation)) {
    const spirv::Instruction& type = index[index.StripArrays(index.Pointee(each.id))];
    if ((type.op == spv::OpTypeVector ? index[type[0]] : type).op == spv::OpTypeBool)
      return RefuseFeature("a bool as an input or output: " + index.Name(each.id));
  }
  if (index.Decoration(each.id, spv::DecorationBuiltIn) == spv::BuiltInFrontFacing &&
      index[index.Pointee(each.id)].op != spv::OpTypeBool)
    return RefuseFeature("an SV_IsFrontFace that is no bool");
  if (each.op != spv::OpTypeMatrix) return absl::OkStatus();
  const spirv::Instruction& column = index[each[0]];
  if (each[1] == 1 || column.op != spv::OpTypeVector || column[1] == 1)
    return RefuseFeature("a matrix with one row or one column");
  if (index[column[0]].op != spv::OpTypeFloat)
    return RefuseFeature("a matrix of integers or bools, which comparing matrices gives too");
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckSource(const Tokens& tokens, const Outline& outline,
                         const Expressions& expressions, const std::string& entry_point,
                         const Target& target) {
  for (const Declaration& each : outline.all()) {
    if (each.kind == Declaration::kFunction) continue;
    RETURN_IF_ERROR(CheckAttributes(tokens, each.attributes));
    // glslang leaves out the members of the base.
    if (each.kind == Declaration::kStruct && tokens.Holds(each.suffix, {":"}))
      return RefuseFeature("inheritance, in " + each.name, tokens.Place(each.name_at));
    if (each.kind != Declaration::kVariable) continue;
    RETURN_IF_ERROR(CheckVariable(tokens, outline, each, target.options));
    RETURN_IF_ERROR(CheckProducts(tokens, expressions, each.body));
  }
  const std::vector<const Declaration*> functions = outline.Reachable({entry_point});
  for (const Declaration* function : functions) {
    RETURN_IF_ERROR(CheckFunction(tokens, outline, *function));
    RETURN_IF_ERROR(CheckProducts(tokens, expressions, function->body));
    RETURN_IF_ERROR(CheckLocalStatics(tokens, expressions, function->body));
    if (target.stage == FindStage("compute"))
      RETURN_IF_ERROR(CheckDerivatives(tokens, outline, function->body));
    if (function->name == entry_point && tokens.Holds(function->suffix, {"uniform"}))
      return RefuseFeature("a uniform parameter of the entry point",
                           tokens.Place(function->name_at));
  }
  return CheckSideEffects(tokens, outline, functions);
}

absl::Status CheckModule(const spirv::Module& module) {
  const spirv::Index index(module);
  for (const spirv::Instruction& each : module.globals) RETURN_IF_ERROR(CheckGlobal(index, each));
  absl::Status status;
  ForEachInBlocks(
      module, [&](const spirv::Instruction& each) { status.Update(CheckOperation(index, each)); });
  return status;
}

absl::Status CheckVocabulary(const Tokens& tokens, const Outline& outline) {
  static const std::regex newer(
      "template|enum|operator|sizeof|using|unsigned|interface|vk|RayQuery|RayDesc|"
      "RaytracingAccelerationStructure|(Resource|Sampler)DescriptorHeap|RasterizerOrdered\\w+|"
      "u?int(16|32)_t\\w*|int64_t\\w*|float(16|32|64)_t\\w*");
  for (size_t at = 0; at < tokens.size(); ++at) {
    const std::string word(tokens[at]);
    if (!tokens.IsIdentifier(at) || !std::regex_match(word, newer)) continue;
    if (outline.Find(Declaration::kTypedef, word) != nullptr) continue;
    if (word != "vk") return RefuseFeature(word, tokens.Place(at));
    if (!tokens.Is(at - 1, {"[", ","}))
      return RefuseFeature(tokens.Text({at, at + 3}), tokens.Place(at));
  }
  return absl::OkStatus();
}

}  // namespace shadercache::source::hlsl
