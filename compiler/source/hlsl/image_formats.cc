#include "compiler/source/hlsl/image_formats.h"

#include <regex>

#include <absl/strings/str_cat.h>

#include "compiler/spirv/builder.h"
#include "compiler/spirv/index.h"

namespace shadercache::source::hlsl {
namespace {

struct StandIn {
  std::string name;
  spv::ImageFormat format;
};

StandIn StandInFor(const Tokens& tokens) {
  if (!tokens.Holds({0, tokens.size()}, {"\"rgba8snorm\"", "format_rgba8snorm"}))
    return {"rgba8snorm", spv::ImageFormatRgba8Snorm};
  return {"rg16snorm", spv::ImageFormatRg16Snorm};
}

// Empty where glslang has it right.
std::string FormatFor(const std::string& element, const StandIn& unknown) {
  static const std::regex form("(half|min1[06]float|min1[26]int|min16uint|float|int|uint)([1-4]?)");
  std::smatch parts;
  if (!std::regex_match(element, parts, form)) return "";
  if (parts[2] == "3") return unknown.name;
  if (!element.starts_with("half") && !element.starts_with("min")) return "";
  const std::string scalar = parts[1];
  const char* kind = scalar.ends_with("uint") ? "16ui" : scalar.ends_with("int") ? "16i" : "16f";
  return absl::StrCat(parts[2] == "4" ? "rgba" : parts[2] == "2" ? "rg" : "r", kind);
}

}  // namespace

void MarkImageFormats(Tokens& tokens) {
  const StandIn unknown = StandInFor(tokens);
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at] == "image_format" && tokens[at + 2] == "\"unknown\"")
      tokens.Replace(at - 2, "spv::format_" + unknown.name);
    if (tokens[at + 1] != "<" ||
        (!tokens.Is(at, {"Buffer", "RWBuffer"}) && !tokens[at].starts_with("RWTexture")))
      continue;
    const size_t element = tokens.Is(at + 2, {"unorm", "snorm"}) ? at + 3 : at + 2;
    const std::string format = FormatFor(std::string(tokens[element]), unknown);
    if (format.empty()) continue;
    // Before its own attributes, which then count.
    size_t start = at;
    while (tokens.IsIdentifier(start - 1)) --start;
    while (tokens[start - 1] == "]" && tokens.Partner(start - 1) < start - 1)
      start = tokens.Partner(start - 1);
    tokens.Prepend(start, "[[spv::format_" + format + "]]");
  }
}

void UnmarkImageFormats(const Tokens& tokens, spirv::Module& module) {
  const spv::ImageFormat stand_in = StandInFor(tokens).format;
  for (spirv::Instruction& each : module.globals) {
    if (each.op == spv::OpTypeImage && each[6] == stand_in)
      each.operands[6] = spv::ImageFormatUnknown;
  }
  std::vector<spv::Capability> needs;
  const spirv::Index index(module);
  ForEachInBlocks(module, [&](const spirv::Instruction& each) {
    if (each.op != spv::OpImageRead && each.op != spv::OpImageWrite) return;
    const spirv::Instruction& image = index.TypeOf(each[0]);
    if (image[1] == spv::DimSubpassData || image[6] != spv::ImageFormatUnknown) return;
    needs.push_back(each.op == spv::OpImageRead ? spv::CapabilityStorageImageReadWithoutFormat
                                                : spv::CapabilityStorageImageWriteWithoutFormat);
  });
  spirv::Builder builder(module);
  for (const spv::Capability need : needs) builder.Require(need);
}

}  // namespace shadercache::source::hlsl
