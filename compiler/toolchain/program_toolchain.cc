#include <sys/mman.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "base/files.h"
#include "base/status_macros.h"
#include "compiler/toolchain/recipes.h"
#include "compiler/toolchain/toolchain.h"
#include "proto/identity/digest.h"
#include "proto/valid_utf8.h"

namespace shadercache {
namespace {

std::string ReadAll(const std::string& path) { return ReadWholeFile(path).value_or(""); }

// A file in memory that a child can open by its path, and that no crash can leave behind.
class ScratchFile {
 public:
  explicit ScratchFile(const std::string& content = "") : fd_(memfd_create("spirv", MFD_CLOEXEC)) {
    ok_ = (std::ofstream(path(), std::ios::binary) << content << std::flush).good();
  }

  // A program would take a missing or short file for a fault of the module, which is cached.
  absl::Status status() const {
    return ok_ ? absl::OkStatus() : absl::UnavailableError("cannot write a scratch file in memory");
  }
  int fd() const { return fd_.get(); }
  std::string path() const { return absl::StrCat("/proc/", getpid(), "/fd/", fd()); }

 private:
  UniqueFd fd_;
  bool ok_ = false;
};

// spirv-opt --help lists a recipe under its flag, one pass to a line, indented by tabs.
Passes RecipeInHelp(const std::string& help, const std::string& flag) {
  Passes names;
  const size_t start = help.find("\n  " + flag + "\n");
  if (start == std::string::npos) return names;
  for (const absl::string_view line : absl::StrSplit(help.substr(start), '\n')) {
    if (absl::StrContains(line, '\t')) {
      names.emplace_back(absl::StripAsciiWhitespace(line));
    } else if (!names.empty()) {
      break;
    }
  }
  return names;
}

// Drops the "error: line 12: " that the programs put before the library's message.
std::string Complaint(const std::string& printed) {
  absl::string_view text = absl::StripAsciiWhitespace(printed);
  if (absl::ConsumePrefix(&text, "error: ") && absl::StartsWith(text, "line ")) {
    text.remove_prefix(text.find(": ") + 2);
  }
  return std::string(text);
}

class ProgramToolchain final : public Toolchain {
 public:
  ProgramToolchain(const std::filesystem::path& directory, const ProcessLimits& limits)
      : opt_(directory / "spirv-opt"), val_(directory / "spirv-val"), limits_(limits) {}

  absl::Status Describe() {
    const Ending version = Run({opt_, "--version"});
    const Ending help = Run({opt_, "--help"});
    const Ending val_version = Run({val_, "--version"});
    RETURN_IF_ERROR(Blame("spirv-opt", version.status.ok() ? help.status : version.status));
    RETURN_IF_ERROR(Blame("spirv-val", val_version.status));
    description_.set_version(ValidUtf8(version.printed.substr(0, version.printed.find('\n'))));
    if (!absl::StrContains(help.printed, "--preserve-interface")) {
      return absl::FailedPreconditionError(
          absl::StrCat(opt_, " (", description_.version(),
                       ") has no --preserve-interface; use one from a newer SDK"));
    }
    description_.set_is_programs(true);
    // A patched build can print the same version.
    description_.set_identity(
        absl::StrCat("programs ", Digest::Of(version.printed + val_version.printed).hex(), " ",
                     Digest::Of(ReadAll(opt_)).hex(), " ", Digest::Of(ReadAll(val_)).hex()));
    description_.set_newest_env(absl::StrContains(help.printed, Name(TargetEnv::kVulkan14))
                                    ? v1::TARGET_ENV_VULKAN_1_4
                                    : v1::TARGET_ENV_VULKAN_1_3);
    SetRecipe(RecipeInHelp(help.printed, "--legalize-hlsl"), *description_.mutable_legalization());
    SetRecipe(WithFewerCleanups(RecipeInHelp(help.printed, "-O")),
              *description_.mutable_performance());
    SetRecipe(RecipeInHelp(help.printed, "-Os"), *description_.mutable_size());
    if (description_.legalization().empty() || description_.performance().empty() ||
        description_.size().empty()) {
      return absl::FailedPreconditionError(opt_ + " does not list its recipes in --help");
    }
    return absl::OkStatus();
  }

  const internal::ToolchainDescription& description() const override { return description_; }

  absl::Status Validate(const std::string& module, const Rules& rules) override {
    const ScratchFile input(module);
    RETURN_IF_ERROR(input.status());
    std::vector<std::string> command = {val_, "--target-env", Name(rules.env)};
    if (rules.before_legalization) command.emplace_back("--before-hlsl-legalization");
    if (rules.layout >= BlockLayout::kRelaxed) command.emplace_back("--relax-block-layout");
    if (rules.layout >= BlockLayout::kStd430) {
      command.emplace_back("--uniform-buffer-standard-layout");
    }
    if (rules.layout >= BlockLayout::kScalar) command.emplace_back("--scalar-block-layout");
    command.push_back(input.path());
    const Ending ending = Run(command);
    if (ending.complained) return absl::InvalidArgumentError(Complaint(ending.printed));
    return Blame("the validator", ending.status);
  }

  absl::StatusOr<std::string> Optimise(const std::string& module, TargetEnv env,
                                       const Passes& passes) override {
    const ScratchFile input(module);
    RETURN_IF_ERROR(input.status());
    const ScratchFile output;
    RETURN_IF_ERROR(output.status());
    std::vector<std::string> command = {opt_,
                                        absl::StrCat("--target-env=", Name(env)),
                                        "--skip-validation",
                                        "--preserve-bindings",
                                        "--preserve-spec-constants",
                                        "--preserve-interface"};
    for (const std::string& pass : passes) command.push_back("--" + pass);
    command.insert(command.end(), {input.path(), "-o", output.path()});
    const Ending ending = Run(command);
    if (ending.complained) {
      const std::string complaint = Complaint(ending.printed);
      if (absl::StrContains(complaint, " --") || absl::StartsWith(complaint, "--")) {
        return BadPass(complaint);
      }
      return absl::AbortedError("the optimiser failed: " + complaint);
    }
    RETURN_IF_ERROR(Blame("the optimiser", ending.status));
    return ReadAll(output.path());
  }

 private:
  struct Ending {
    absl::Status status;
    std::string printed;
    // It reported an error of its own, as opposed to crashing or failing to load.
    bool complained = false;
  };

  // Changes when either program is replaced.
  std::string Stamp() const {
    std::string stamp;
    for (const std::string* path : {&opt_, &val_}) {
      struct stat status{};
      stat(path->c_str(), &status);
      absl::StrAppend(&stamp, status.st_ino, " ", status.st_mtim.tv_sec, ".",
                      status.st_mtim.tv_nsec, " ");
    }
    return stamp;
  }

  Ending Run(const std::vector<std::string>& command) {
    if (Stamp() != stamp_) {
      return {absl::UnavailableError("has changed since the daemon started; restart the daemon")};
    }
    const ScratchFile log;
    if (!log.status().ok()) return {log.status()};
    auto child = ChildProcess::Start(command, log.fd());
    if (!child.ok()) return {child.status()};
    Ending ending{(*child)->Wait(limits_)};
    ending.printed = ReadAll(log.path());
    // The shell's and the loader's statuses for a program that could not be run at all.
    if ((*child)->exit_status() == 126 || (*child)->exit_status() == 127) {
      return {absl::UnavailableError("could not be run: " + Complaint(ending.printed))};
    }
    ending.complained = (*child)->exit_status() > 0 && absl::StrContains(ending.printed, "error: ");
    return ending;
  }

  const std::string opt_;
  const std::string val_;
  const std::string stamp_ = Stamp();
  const ProcessLimits& limits_;
  internal::ToolchainDescription description_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Toolchain>> OpenProgramToolchain(const std::string& directory,
                                                                const ProcessLimits& limits) {
  const std::filesystem::path root(directory);
  for (const std::filesystem::path& folder : {root, root / "bin"}) {
    if (access((folder / "spirv-opt").c_str(), X_OK) != 0 ||
        access((folder / "spirv-val").c_str(), X_OK) != 0) {
      continue;
    }
    auto toolchain = std::make_unique<ProgramToolchain>(folder, limits);
    RETURN_IF_ERROR(toolchain->Describe());
    return toolchain;
  }
  return absl::FailedPreconditionError(directory + " does not hold both spirv-opt and spirv-val");
}

}  // namespace shadercache
