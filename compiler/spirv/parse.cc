#define SPV_ENABLE_UTILITY_CODE
#include "compiler/spirv/parse.h"
#include "base/spirv_header.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "base/status_macros.h"
#include "compiler/spirv/type_limits.h"
#include "proto/size_limits.h"

namespace shadercache::spirv {
namespace {

constexpr char kKeepBinary[] =
    "get it again, and treat it as binary (for Git, put \"*.spv binary\" in .gitattributes)";

template <typename... Parts>
absl::Status Refuse(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

absl::Status CutOff(const std::string& where) {
  return Refuse("the module is cut off ", where, "; build or copy it again");
}

absl::Status NotSpirv(const std::string& bytes) {
  const std::string start = bytes.substr(0, 512);
  if (start.starts_with("version https://git-lfs")) {
    return Refuse("not a shader, but a Git LFS pointer; run \"git lfs pull\"");
  }
  if (start.starts_with("\xFF\xFE\x03") || start.starts_with("\xEF\xBB\xBF\x03")) {
    return Refuse("SPIR-V that was saved as text, as a redirection in PowerShell does; ",
                  "have the compiler write the file itself");
  }
  if (absl::StrContains(start, "; SPIR-V") || absl::StrContains(start, "OpCapability")) {
    return Refuse("not a SPIR-V binary, but its assembly text; run spirv-as first");
  }
  if (std::ranges::none_of(start, [](char c) { return absl::ascii_iscntrl(c) && c < '\t'; })) {
    return Refuse("not SPIR-V, but text; if it is shader source, name it as such (a.frag, say), ",
                  "or send it as a bundle");
  }
  return Refuse("not SPIR-V or a Direct3D container: it starts with neither's magic number");
}

absl::Status CheckHeader(std::span<const uint32_t> words) {
  if (words.size() < kSpirvHeaderWords) return CutOff("inside its header");
  const uint32_t version = words[1];
  if ((version & 0xff0000ff) != 0 || version < Version(1, 0) || words[4] != 0) {
    return Refuse("the module's header is damaged; ", kKeepBinary);
  }
  if (version > Version(1, 6)) {
    return absl::UnimplementedError(
        absl::StrCat("SPIR-V ", VersionName(version),
                     " is newer than the toolchain; have the front end target 1.6 or lower"));
  }
  if (words[3] > kMaxIdBound) {
    return Refuse("the module's id bound is ", words[3], ", and the limit is ", kMaxIdBound);
  }
  return absl::OkStatus();
}

// An entry point names a function, so only a module that has none can be whole without one.
absl::Status WithoutFunction(const Module& module) {
  constexpr uint32_t kOpGraphEndArm = 4186;
  const auto has = [&](uint32_t op) {
    return std::ranges::any_of(module.globals, [&](const auto& each) { return each.op == op; });
  };
  if (has(kOpGraphEndArm)) {
    return absl::UnimplementedError(
        "the module is an ARM data graph (SPV_ARM_graph), with no shader to optimise; give it to "
        "the driver as it is");
  }
  constexpr uint32_t kOpGraphEntryPointArm = 4182;
  if (has(kOpGraphEntryPointArm)) return CutOff("before the end of its graph");
  const bool is_library = std::ranges::any_of(module.globals, [](const Instruction& each) {
    return each.op == spv::OpCapability && each[0] == spv::CapabilityLinkage;
  });
  if (has(spv::OpEntryPoint) || !has(spv::OpMemoryModel) ||
      (!is_library && module.globals.back().op == spv::OpMemoryModel)) {
    return CutOff("before its first function");
  }
  return Refuse("the module has no entry point and no function, only declarations; ",
                is_library ? "link it into a shader first" : "compile it with an entry point");
}

absl::StatusOr<Instruction> Decode(std::span<const uint32_t> words, Id bound) {
  Instruction instruction{.op = static_cast<spv::Op>(words[0] & spv::OpCodeMask)};
  bool has_id = false;
  bool has_type = false;
  spv::HasResultAndType(instruction.op, &has_id, &has_type);
  size_t next = 1;
  if (has_type && next < words.size()) instruction.type = words[next++];
  if (has_id && next < words.size()) instruction.id = words[next++];
  if ((has_type && instruction.type == 0) || (has_id && instruction.id == 0) ||
      (has_id && instruction.id >= bound)) {
    return Refuse("invalid SPIR-V: an instruction with opcode ", instruction.op,
                  " has a result or type id that is missing or out of bounds");
  }
  instruction.operands.assign(words.begin() + next, words.end());
  return instruction;
}

absl::StatusOr<Module> Split(const std::string& bytes, bool swapped) {
  std::vector<uint32_t> words(bytes.size() / sizeof(uint32_t));
  std::memcpy(words.data(), bytes.data(), words.size() * sizeof(uint32_t));
  if (swapped) {
    for (uint32_t& word : words) word = __builtin_bswap32(word);
  }
  RETURN_IF_ERROR(CheckHeader(words));
  Module module{.version = words[1], .generator = words[2], .bound = words[3]};
  for (size_t at = kSpirvHeaderWords, count = 0; at < words.size(); at += count) {
    count = words[at] >> spv::WordCountShift;
    if (std::all_of(words.begin() + at, words.end(), std::logical_not())) {
      return Refuse("the module is padded with zeros from byte ", at * 4,
                    "; send only the module's own bytes");
    }
    if (count == 0 || count > words.size() - at) {
      // A word count read from the wrong place is seldom a small one.
      constexpr size_t kUsualMaxWords = 255;
      const bool plausible =
          count > 0 && (count <= kUsualMaxWords || (words[at] & spv::OpCodeMask) <= spv::OpString);
      if (plausible) return CutOff(absl::StrCat("in the instruction at byte ", at * 4));
      return Refuse("the module is damaged at byte ", at * 4,
                    ", as happens when line ends are converted; ", kKeepBinary);
    }
    ASSIGN_OR_RETURN(Instruction instruction,
                     Decode(std::span(words).subspan(at, count), module.bound));
    module.Append(std::move(instruction));
  }
  if (module.functions.empty()) return WithoutFunction(module);
  if (module.functions.back().trailer.empty()) return CutOff("inside a function");
  if (const size_t extra = bytes.size() % sizeof(uint32_t); extra != 0) {
    return Refuse("the module is followed by ", extra,
                  " stray bytes, as when an editor adds a line end; ", kKeepBinary);
  }
  RETURN_IF_ERROR(CheckTypeLimits(module));
  return module;
}

}  // namespace

absl::StatusOr<Module> Parse(const std::string& bytes) {
  if (bytes.empty()) return Refuse("the input is empty; check the step that wrote it");
  if (bytes.size() > kMaxBlobBytes) return Refuse("the module is over the limit of 64 MiB");
  const bool swapped = bytes.starts_with("\x07\x23\x02\x03");
  if (!swapped && !bytes.starts_with("\x03\x02\x23\x07")) return NotSpirv(bytes);
  absl::StatusOr<Module> module = Split(bytes, swapped);
  if (module.ok()) return module;
  // Converting back cannot be trusted as a repair, since a true CR LF is lost too.
  const std::string converted_back = absl::StrReplaceAll(bytes, {{"\r\n", "\n"}});
  if (converted_back.size() != bytes.size() && Split(converted_back, swapped).ok()) {
    return Refuse("the module was mangled by line-end conversion (LF to CR LF); ", kKeepBinary);
  }
  return module;
}

}  // namespace shadercache::spirv
