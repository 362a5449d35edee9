#include "client/cli/glslc_flags.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "proto/identity/stages.h"

namespace shadercache::cli {
namespace {

constexpr char kRegisterFlag[] = "--fresource-set-binding";
constexpr char kGroup[] = "Source, as for glslc; each long flag also takes one dash";

// In the order of SourceFlag. Only `compile` takes the last of those, which is -E.
constexpr std::array<const char*, kSourceFlagNames.size() - 1> kFlagHelp = {
    "Give a binding to each resource that has none",
    "Give a location to each input and output that has none",
    "Shift HLSL's resources by their register's letter",
    "Pack GLSL's blocks by HLSL's rules",
    "Allow 16-bit types in HLSL",
    "Keep HLSL's semantics and counters as decorations",
    "Negate the position's y in a vertex shader",
    "Have min, max and clamp pass over a NaN",
    "Keep the source and its line numbers in the shader",
    "Give no warnings",
    "Make warnings errors",
    "Combine each texture with its sampler"};

uint32_t ParseStage(const std::string& flag, const std::string& name) {
  const std::map<std::string, std::string> direct3d_names = {
      {"pixel", "ps"}, {"hull", "hs"}, {"domain", "ds"}, {"amplification", "as"}};
  const auto other = direct3d_names.find(name);
  if (const StageNames* stage = FindStage(other == direct3d_names.end() ? name : other->second))
    return stage->bit;
  const auto add_name = [](std::string* out, const StageNames& stage) { *out += stage.name; };
  throw CLI::ValidationError(
      flag, absl::StrCat(name, " is none of the stages ", absl::StrJoin(kStages, ", ", add_name)));
}

// "10" or "frag:10".
BindingBase ParseBase(const std::string& flag, ResourceKind kind, const std::string& text) {
  const size_t colon = text.find(':');
  BindingBase base{kind, colon == std::string::npos ? 0 : ParseStage(flag, text.substr(0, colon))};
  if (!absl::SimpleAtoi(text.substr(colon + 1), &base.base))
    throw CLI::ValidationError(flag, text + " is not a number, or a stage and a number");
  return base;
}

// "STAGE:t3:1:7", with no stage for all.
RegisterBinding ParseRegister(const std::string& text) {
  const std::vector<std::string> parts = absl::StrSplit(text, ':');
  RegisterBinding parsed;
  if (parts.size() != 4 || !absl::SimpleAtoi(parts[2], &parsed.set) ||
      !absl::SimpleAtoi(parts[3], &parsed.binding))
    throw CLI::ValidationError(kRegisterFlag, "it takes a register, a set and a binding");
  if (!parts[0].empty()) parsed.stage = ParseStage(kRegisterFlag, parts[0]);
  parsed.name = parts[1];
  return parsed;
}

// Makes one word of each register that follows the flag at `at`.
void JoinRegisters(std::vector<std::string>& words, size_t at) {
  const bool has_stage = at + 1 < words.size() && FindStage(words[at + 1]) != nullptr;
  const std::string stage = has_stage ? words[at + 1] : "";
  std::vector<std::string> joined;
  size_t end = at + (has_stage ? 2 : 1);
  for (uint32_t set = 0; end + 2 < words.size() && !words[end].starts_with('-') &&
                         absl::SimpleAtoi(words[end + 1], &set);
       end += 3)
    joined.push_back(
        absl::StrCat(kRegisterFlag, "=", stage, ":", words[end], ":", set, ":", words[end + 2]));
  if (joined.empty()) return;
  words.insert(words.erase(words.begin() + at, words.begin() + end), joined.begin(), joined.end());
}

void AddBindingBase(CLI::App& command, ResourceKind kind, FrontEndOptions& options) {
  const std::string name = kResourceKindNames.at(static_cast<size_t>(kind));
  const std::string flag = "--f" + name + "-binding-base";
  const auto add = [&options, kind, flag](const std::vector<std::string>& texts) {
    for (const std::string& text : texts)
      options.binding_bases.push_back(ParseBase(flag, kind, text));
  };
  command
      .add_option_function<std::vector<std::string>>(
          kind == ResourceKind::kUbo ? flag + ",--fcbuffer-binding-base" : flag, add,
          "Add this to the register or binding of each " + name)
      ->allow_extra_args(false)
      ->type_name("[STAGE] N")
      ->group(kGroup);
}

}  // namespace

std::vector<std::string> RespellGlslcFlags(std::vector<std::string> words) {
  const std::map<std::string, std::string> others = {
      {"-O", "--level=performance"},
      {"-Os", "--level=size"},
      {"-O0", "--level=none"},
      {"--target-env=vulkan", "--target-env=vulkan1.0"},
      {"-fhlsl_functionality1", "--fhlsl-functionality1"}};
  for (auto word = words.begin(); word != words.end() && *word != "--"; ++word) {
    if (others.contains(*word)) *word = others.at(*word);
    if (word->starts_with("-f") || word->starts_with("-std=") || word->starts_with("-mfmt=") ||
        *word == "-Werror" || *word == "-MD" || *word == "-MM" || *word == "-MP")
      word->insert(0, "-");
    if (*word == kRegisterFlag) {
      const size_t at = word - words.begin();
      JoinRegisters(words, at);
      word = words.begin() + at;
    }
    if (word->starts_with("-MF") || word->starts_with("-MT"))
      *word = "-" + (word->size() > 3 ? word->insert(3, "=") : *word);
    if (word->starts_with("--f") && word->ends_with("-binding-base") && words.end() - word > 2 &&
        FindStage(word[1]) != nullptr) {
      absl::StrAppend(&*word, "=", word[1], ":", word[2]);
      word = words.erase(word + 1, word + 3) - 1;
    }
  }
  return words;
}

void AddSourceFlags(CLI::App& command, SourceSettings& settings) {
  command.add_option("-I", settings.include_folders, "Look for includes there; may be repeated")
      ->allow_extra_args(false)
      ->type_name("DIR")
      ->group(kGroup);
  const auto set_language = [&settings](const std::string& name) {
    settings.language = name == "hlsl" ? SHC_LANGUAGE_HLSL : SHC_LANGUAGE_GLSL;
  };
  command.add_option_function<std::string>("-x", set_language, "By default told from the file")
      ->check(CLI::IsMember({"glsl", "hlsl"}).description(""))
      ->type_name("{glsl,hlsl}")
      ->group(kGroup);
  const auto set_stage = [&settings](const std::string& name) {
    settings.stage = ParseStage("-fshader-stage", name);
  };
  command
      .add_option_function<std::string>("--fshader-stage", set_stage,
                                        "Of every source; by default from a #pragma or its name")
      ->type_name("STAGE")
      ->group(kGroup);
  // Nothing is linked, so it only chooses the name of an output.
  command.add_flag("-c", settings.is_unlinked)->group("");
}

void AddFrontEndFlags(CLI::App& command, FrontEndOptions& options) {
  command.add_option("-D", options.defines, "Define a macro; may be repeated")
      ->allow_extra_args(false)
      ->type_name("NAME[=VALUE]")
      ->group(kGroup);
  command.add_option("--fentry-point", options.entry_point, "Where HLSL starts; by default main")
      ->type_name("NAME")
      ->group(kGroup);
  for (size_t kind = 0; kind < kResourceKindNames.size(); ++kind)
    AddBindingBase(command, static_cast<ResourceKind>(kind), options);
  for (size_t flag = 0; flag < kFlagHelp.size(); ++flag) {
    const std::string name = kSourceFlagNames[flag];
    const auto set = [&options, flag] { options.flags.push_back(static_cast<SourceFlag>(flag)); };
    command.add_flag_callback((name.size() == 1 ? "-" : "--") + name, set, kFlagHelp[flag])
        ->group(kGroup);
  }
  command
      .add_option("--std", options.glsl_version, "Override the #version of GLSL: 450core, 310es")
      ->type_name("VERSION")
      ->group(kGroup);
  command.add_option("--target-spv", options.spirv_version, "By default the target's own")
      ->transform(
          [](const std::string& name) { return name.starts_with("spv") ? name.substr(3) : name; })
      ->type_name("spv1.N")
      ->group(kGroup);
  const auto add_registers = [&options](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) options.register_bindings.push_back(ParseRegister(text));
  };
  command
      .add_option_function<std::vector<std::string>>(kRegisterFlag, add_registers,
                                                     "Put HLSL's registers there")
      ->allow_extra_args(false)
      ->type_name("[STAGE] REGISTER SET BINDING...")
      ->group(kGroup);
}

void AddDepfileFlags(CLI::App& command, DepfileSettings& settings) {
  command.add_flag("--MD", settings.wanted, "Write a depfile beside each output, with .d added")
      ->group(kGroup);
  command.add_option("--MF,--depfile", settings.file, "Write one depfile, there")
      ->type_name("FILE")
      ->group(kGroup);
  command.add_option("--MT", settings.target, "The target that the depfile names")
      ->type_name("TARGET")
      ->group(kGroup);
}

}  // namespace shadercache::cli
