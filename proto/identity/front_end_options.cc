#include "proto/identity/front_end_options.h"

#include <algorithm>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "base/status_macros.h"
#include "proto/identity/stages.h"
#include "proto/size_limits.h"

namespace shadercache {
namespace {

// glslang has 16 bits for a binding.
constexpr uint32_t kMaxBindingBase = 60'000;

bool IsIdentifier(absl::string_view text) {
  return !text.empty() && !absl::ascii_isdigit(text[0]) &&
         std::ranges::all_of(text, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

absl::Status Refuse(const std::string& text, const char* why) {
  return absl::InvalidArgumentError(
      absl::StrCat("\"", absl::CHexEscape(text.substr(0, 100)), "\" ", why));
}

absl::Status MakeCanonical(std::vector<std::string>& defines) {
  if (defines.size() > kMaxDefines)
    return absl::InvalidArgumentError(absl::StrCat("at most ", kMaxDefines, " macros"));
  std::map<std::string, std::string> by_name;
  for (const std::string& define : defines) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(define, absl::MaxSplits('=', 1));
    const absl::string_view head = absl::StripAsciiWhitespace(parts.first);
    const absl::string_view value = absl::StripAsciiWhitespace(parts.second);
    const absl::string_view name = head.substr(0, head.find('('));
    if (!IsIdentifier(name) || (name != head && head.back() != ')'))
      return Refuse(define, "is not NAME or NAME=VALUE");
    std::string line = absl::StrCat(head, "=", value);
    // It becomes one line before the source, and must not reach beyond that.
    const auto fits = [](char c) { return absl::ascii_isprint(c) || c == '\t'; };
    if (line.size() > kMaxNameBytes || !std::ranges::all_of(line, fits) || line.back() == '\\' ||
        line.find("/*") != std::string::npos) {
      return Refuse(define, "must be one line of at most 1024 ASCII characters, with no comment");
    }
    by_name[std::string(name)] = std::move(line);
  }
  defines.clear();
  for (auto& [name, line] : by_name) defines.push_back(std::move(line));
  return absl::OkStatus();
}

absl::Status MakeCanonical(std::vector<BindingBase>& bases) {
  std::map<ResourceKind, std::map<uint32_t, uint32_t>> by_kind;
  for (const auto& [kind, stage, base] : bases) {
    if ((stage != 0 && FindStage(stage) == nullptr) || base > kMaxBindingBase) {
      return absl::InvalidArgumentError(
          absl::StrCat("a binding base is at most ", kMaxBindingBase, ", for one stage or all"));
    }
    if (stage == 0) by_kind[kind].clear();
    by_kind[kind][stage] = base;
  }
  bases.clear();
  for (const auto& [kind, by_stage] : by_kind) {
    for (const auto& [stage, base] : by_stage) bases.push_back({kind, stage, base});
  }
  return absl::OkStatus();
}

absl::Status CheckRegisters(const std::vector<RegisterBinding>& bindings) {
  // glslang has 6 bits for a set, and keeps the last value for none.
  constexpr uint32_t kMaxSet = 62;
  if (bindings.size() > kMaxDefines)
    return absl::InvalidArgumentError(absl::StrCat("at most ", kMaxDefines, " registers"));
  for (const auto& [stage, name, set, binding] : bindings) {
    if (!IsIdentifier(name) || name.size() > kMaxNameBytes || set > kMaxSet ||
        binding > kMaxBindingBase || (stage != 0 && FindStage(stage) == nullptr))
      return Refuse(name, "must be a register, with a set up to 62 and a binding up to 60000");
  }
  return absl::OkStatus();
}

absl::Status CheckVersions(const FrontEndOptions& options) {
  const std::string& glsl = options.glsl_version;
  const std::string profile = glsl.substr(std::min<size_t>(3, glsl.size()));
  const bool is_glsl =
      glsl.size() >= 3 && std::all_of(glsl.begin(), glsl.begin() + 3, absl::ascii_isdigit) &&
      (profile.empty() || profile == "core" || profile == "compatibility" || profile == "es");
  if (!glsl.empty() && !is_glsl)
    return Refuse(glsl, "is no version of GLSL, such as 450core or 310es");
  const std::string& spirv = options.spirv_version;
  if (!spirv.empty() && (spirv.size() != 3 || spirv < "1.0" || spirv > "1.6"))
    return Refuse(spirv, "is no version of SPIR-V from 1.0 to 1.6");
  return absl::OkStatus();
}

}  // namespace

bool FrontEndOptions::Has(SourceFlag flag) const { return std::ranges::count(flags, flag) > 0; }

std::optional<uint32_t> FrontEndOptions::BaseOf(ResourceKind kind, uint32_t stage) const {
  std::optional<uint32_t> found;
  for (const BindingBase& each : binding_bases) {
    if (each.kind == kind && (each.stage == 0 || each.stage == stage)) found = each.base;
  }
  return found;
}

absl::StatusOr<FrontEndOptions> Canonical(FrontEndOptions options) {
  RETURN_IF_ERROR(MakeCanonical(options.defines));
  RETURN_IF_ERROR(MakeCanonical(options.binding_bases));
  RETURN_IF_ERROR(CheckRegisters(options.register_bindings));
  RETURN_IF_ERROR(CheckVersions(options));
  std::string& entry = options.entry_point;
  if (!entry.empty() && (!IsIdentifier(entry) || entry.size() > kMaxNameBytes))
    return Refuse(entry, "cannot be the name of an entry point");
  if (entry == "main") entry.clear();
  std::vector<SourceFlag>& flags = options.flags;
  if (options.Has(SourceFlag::kNoWarnings)) std::erase(flags, SourceFlag::kWarningsAsErrors);
  std::ranges::sort(flags);
  flags.erase(std::unique(flags.begin(), flags.end()), flags.end());
  return options;
}

std::string Encode(const FrontEndOptions& options) {
  std::string text;
  for (const auto& [kind, stage, base] : options.binding_bases) {
    absl::StrAppend(&text, "binding-base=", kResourceKindNames.at(static_cast<size_t>(kind)), ":",
                    stage == 0 ? "all" : FindStage(stage)->name, ":", base, "\n");
  }
  for (const std::string& define : options.defines) absl::StrAppend(&text, "define=", define, "\n");
  if (!options.entry_point.empty())
    absl::StrAppend(&text, "entry-point=", options.entry_point, "\n");
  for (const SourceFlag flag : options.flags)
    absl::StrAppend(&text, "source-flag=", kSourceFlagNames.at(static_cast<size_t>(flag)), "\n");
  if (options.to_spirv) text += "to=spirv\n";
  if (!options.glsl_version.empty()) absl::StrAppend(&text, "std=", options.glsl_version, "\n");
  if (!options.spirv_version.empty())
    absl::StrAppend(&text, "target-spv=", options.spirv_version, "\n");
  for (const auto& [stage, name, set, binding] : options.register_bindings) {
    absl::StrAppend(&text, "register=", stage == 0 ? "all" : FindStage(stage)->name, ":", name, ":",
                    set, ":", binding, "\n");
  }
  if (options.disassemble) text += "disassemble=true\n";
  return text;
}

}  // namespace shadercache
