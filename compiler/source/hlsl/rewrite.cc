#include "compiler/source/hlsl/rewrite.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "compiler/source/hlsl/arithmetic.h"
#include "compiler/source/hlsl/image_formats.h"
#include "compiler/source/hlsl/intrinsics.h"

namespace shadercache::source::hlsl {
namespace {

// glslang has DXC's image formats under other names.
std::string FormatAttribute(std::string_view quoted) {
  return "spv::format_" +
         absl::StrReplaceAll(std::string(quoted), {{"\"", ""}, {"r11g11b10f", "r11fg11fb10f"}});
}

// glslang lets the number of an SV_Target overrule a vk::location, whose argument this is.
void MoveTarget(Tokens& tokens, Range argument) {
  size_t at = argument.end + 1;
  while (tokens[at] == "]") ++at;
  at = tokens.Until(at, {":", ",", ";", "{"}) + 1;
  const std::optional<uint32_t> location = tokens.Number(argument);
  const std::string semantic = absl::AsciiStrToUpper(std::string(tokens[at]));
  if (location && tokens[at - 1] == ":" && semantic.starts_with("SV_TARGET") &&
      semantic != absl::StrCat("SV_TARGET", *location) &&
      (semantic != "SV_TARGET" || *location != 0))
    tokens.Replace(at, absl::StrCat("SV_TARGET", *location));
}

// `at` is the attribute's first word.
void RewriteAttribute(Tokens& tokens, size_t at) {
  const size_t open = tokens.Until(at, {"(", ","});
  const Range whole{at, tokens[open] == "(" ? tokens.Partner(open) + 1 : open};
  const std::string name = tokens.Text({at, open});
  const std::string lower = absl::AsciiStrToLower(name);
  if (name == "vk::location") {
    tokens.Replace(open, absl::StrCat("(", kGivenLocations, " + ("));
    tokens.Prepend(whole.end - 1, ")");
    MoveTarget(tokens, {open + 1, whole.end - 1});
  } else if (name == "vk::image_format") {
    tokens.Erase(whole);
    tokens.Replace(at, FormatAttribute(tokens[open + 1]));
  } else if (name == "vk::offset" || name == "vk::counter_binding" || lower == "rootsignature" ||
             lower == "shader" || lower == "noinline") {
    tokens.Erase(whole);
  } else if (open == at + 1) {
    tokens.Replace(at, lower);
  }
}

void RewriteAttributes(Tokens& tokens, const Outline& outline) {
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at] != "[" || tokens[at + 1] != "[") continue;
    for (size_t word = at + 2; tokens.IsIdentifier(word); word = tokens.Until(word, {","}) + 1) {
      RewriteAttribute(tokens, word);
      // glslang takes no list of them.
      if (tokens[word - 1] == ",") tokens.Replace(word - 1, "]] [[");
    }
  }
  for (const Declaration& each : outline.all()) {
    for (size_t at = each.attributes.begin; at < each.attributes.end; at = tokens.Partner(at) + 1) {
      if (tokens.IsIdentifier(at + 1)) RewriteAttribute(tokens, at + 1);
    }
  }
}

// NAME and NAME0 are one semantic. glslang knows most system values only without the number, and
// takes some of Direct3D 9's names for built-ins unless they have it.
void RewriteSemantics(Tokens& tokens, Range range) {
  for (size_t at = range.begin; at < range.end; ++at) {
    if (tokens[at - 1] != ":") continue;
    std::string name = absl::AsciiStrToUpper(std::string(tokens[at]));
    if (name == "PSIZE" || name == "FOG" || name == "VFACE" || name == "VPOS") {
      tokens.Replace(at, name + "0");
    } else if (name.starts_with("SV_") && name.ends_with('0') &&
               !absl::ascii_isdigit(name[name.size() - 2]) && name != "SV_TARGET0") {
      name.pop_back();
      tokens.Replace(at, name);
    } else if (tokens[at] == "packoffset") {
      tokens.Erase({at - 1, tokens.Partner(at + 1) + 1});
    }
  }
}

// Whether a structure is named, and its variable used, only in the ways that a block can be.
bool CanBeBlock(const Tokens& tokens, const Declaration& variable, const Declaration& type) {
  if (tokens.Holds(type.body, {"{"}) || tokens.Holds(type.suffix, {":"})) return false;
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at] == variable.name && at != variable.name_at && tokens[at + 1] != ".")
      return false;
    if (tokens[at] == type.name && at != type.name_at && at + 1 != variable.name_at) return false;
  }
  return true;
}

// glslang heeds vk::push_constant only on a buffer.
void RewritePushConstant(Tokens& tokens, const Outline& outline, const Declaration& variable) {
  const Declaration* type = outline.Find(Declaration::kStruct, variable.type);
  if (type == nullptr) return;
  std::string type_name = type->name;
  std::string lead;
  tokens.Erase(variable.attributes);
  if (type->name_at < variable.specifiers.begin) {
    tokens.Erase(variable.specifiers);
  } else {
    lead = "; ";
    if (tokens[type->name_at] != type_name) {
      type_name = variable.name + "_type";
      tokens.Replace(type->name_at, "struct " + type_name);
    }
  }
  tokens.Erase(variable.suffix);
  tokens.Replace(variable.name_at,
                 lead + "[[vk::push_constant]] " +
                     (CanBeBlock(tokens, variable, *type)
                          ? absl::StrCat("ConstantBuffer<", type_name, "> ", variable.name)
                          : absl::StrCat("cbuffer ", variable.name, "_block { ", type_name, " ",
                                         variable.name, "; }")));
}

// A global that is not static is a uniform, and glslang would make a const one a zero.
void RewriteUniform(Tokens& tokens, const Declaration& variable) {
  const Range head{variable.specifiers.begin, tokens.Until(variable.specifiers.begin, {"{", ";"})};
  if (const size_t at = tokens.Find(head, {"const"}); at < head.end) tokens.Replace(at, "");
}

}  // namespace

std::string Rewrite(const Tokens& tokens, const Outline& outline, const Expressions& expressions) {
  Tokens edited = tokens;
  RewriteAttributes(edited, outline);
  for (const Declaration& each : outline.all()) {
    RewriteSemantics(edited, each.suffix);
    if (!outline.IsExternal(each)) continue;
    RewriteUniform(edited, each);
    if (outline.Attribute(each, "vk::push_constant")) RewritePushConstant(edited, outline, each);
  }
  const std::string functions = RewriteIntrinsics(edited, outline, expressions);
  MarkImageFormats(edited);
  RewriteArithmetic(edited, expressions);
  return functions + edited.Print();
}

}  // namespace shadercache::source::hlsl
