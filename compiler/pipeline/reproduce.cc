#include "compiler/pipeline/reproduce.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "base/status_macros.h"
#include "compiler/pipeline/counterexample.h"
#include "compiler/pipeline/prove.h"
#include "compiler/pipeline/rules.h"
#include "compiler/pipeline/run_passes.h"
#include "compiler/spirv/parse.h"
#include "proto/conversions.h"

namespace shadercache {
namespace {

// A pass's argument is a user's text.
std::string ShellWord(const std::string& word) {
  return word.find('=') == std::string::npos
             ? word
             : "'" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'";
}

// All but the names of its files.
std::string CommandFor(const Toolchain& toolchain, TargetEnv env, const Passes& passes) {
  std::string command =
      absl::StrCat("spirv-opt --target-env=", Name(env),
                   " --skip-validation --preserve-bindings --preserve-spec-constants");
  // The program of the oldest library that we link lacks it.
  if (toolchain.description().is_programs()) command += " --preserve-interface";
  for (const std::string& pass : passes) absl::StrAppend(&command, " ", ShellWord("--" + pass));
  return command;
}

// Adds the command, with its input if that is not the reference, and returns what it makes. A
// report is clearer on the reference itself, so that is used wherever it gives the same result.
absl::StatusOr<std::string> Replay(Toolchain& toolchain, const spirv::Module& reference,
                                   const Passes& passes,
                                   std::map<std::string, std::string>& files) {
  const StockRun run(reference, passes);
  absl::StatusOr<std::string> output = toolchain.Optimise(run.input(), run.env(), passes);
  if (output.ok()) {
    if (const auto module = run.Read(*output); module.ok()) output = Serialize(*module);
  }
  std::string& command = files["command.sh"] = CommandFor(toolchain, run.env(), passes);
  if (toolchain.Optimise(files["reference.spv"], run.env(), passes) == output) {
    command += " reference.spv -o candidate.spv\n";
    return output;
  }
  command += " input.spv -o output.spv\n";
  files["input.spv"] = run.input();
  files["README.txt"] +=
      "input.spv is reference.spv with declarations that keep spirv-opt from changing its float\n"
      "arithmetic and push constants. candidate.spv is output.spv without them.\n";
  return output;
}

std::string Describe(const v1::Check& check) {
  if (check.outcome() == v1::OUTCOME_DIFFERENT) return check.reason();
  return absl::StrCat("no difference shows, so the pass may be right",
                      check.reason().empty() ? "" : "; ", check.reason());
}

}  // namespace

absl::StatusOr<std::map<std::string, std::string>> Reproduce(Toolchain& toolchain,
                                                             Verifier* verifier,
                                                             const internal::Compiled& compiled) {
  const internal::Entry& entry = compiled.entry();
  ASSIGN_OR_RETURN(const Options options, FromProto(entry.options()));
  ASSIGN_OR_RETURN(Passes passes, FailingPasses(toolchain, options, compiled));
  // Ours come last, so they matter only if the search has led to one.
  if (entry.fault().passes().empty()) std::erase_if(passes, IsOwnPass);
  if (const auto own = std::ranges::find_if(passes, IsOwnPass); own != passes.end()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the fault needs ", *own,
                     ", a pass of shadercache's own that spirv-opt lacks; report it with the input "
                     "and the options"));
  }
  ASSIGN_OR_RETURN(const spirv::Module reference, spirv::Parse(compiled.reference()));
  std::map<std::string, std::string> files = {{"reference.spv", compiled.reference()}};
  std::string& summary = files["README.txt"] = absl::StrCat(
      toolchain.description().version(), "\nFault: ", entry.fault().reason(), "\nPass: ",
      entry.fault().culprit().empty() ? "not found"
                                      : entry.fault().culprit() + ", the last in command.sh",
      "\n");

  const absl::StatusOr<std::string> output = Replay(toolchain, reference, passes, files);
  if (absl::IsUnavailable(output.status())) return output.status();
  if (!output.ok()) {
    absl::StrAppend(&summary, "There is no candidate.spv: ", output.status().message(), "\n");
    return files;
  }
  files["candidate.spv"] = *output;
  const internal::Fault& fault = entry.fault();
  if (!(fault.found_on_device() || fault.not_proved()) ||
      !toolchain.Validate(*output, LoosestRules(toolchain)).ok()) {
    return files;
  }
  ASSIGN_OR_RETURN(const spirv::Module candidate, spirv::Parse(*output));
  if (const std::string stop = Prove(reference, candidate).reason(); !stop.empty())
    absl::StrAppend(&summary, "The proof stops: ", stop, "\n");
  if (verifier == nullptr) return files;
  ASSIGN_OR_RETURN(const v1::Check check, verifier->Compare(toolchain, reference, candidate, &files,
                                                            internal::SUBJECT_UNPROVED));
  absl::StrAppend(&summary, "On ", check.device().name(), ", ", check.device().driver(), ": ",
                  Describe(check), "\n");
  return files;
}

}  // namespace shadercache
