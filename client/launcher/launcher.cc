#include "client/launcher/launcher.h"

#include "client/cli/depfile.h"
#include "client/cli/fail.h"
#include "client/launcher/delivery.h"
#include "client/launcher/process.h"
#include "client/launcher/response_file.h"
#include "client/launcher/uncached_counts.h"

namespace shadercache::launcher {
namespace {

using command::Uncached;
using command::Words;

// A dependency that never exists has a build run the command every time.
constexpr char kUnknownDependencies[] = "shadercache-does-not-know-what-this-reads";

absl::StatusOr<PreparedCommand> PrepareFor(const std::filesystem::path& program,
                                           const Words& arguments) {
  PreparedCommand prepared;
  const command::Compiler compiler = *command::CompilerOfProgram(program.filename().string());
  ASSIGN_OR_RETURN(prepared.line, command::CommandLine::Parse(compiler, arguments));
  const auto has = [&](command::Role role) { return prepared.line.Find(role) != nullptr; };
  if (compiler == command::Compiler::kGlslc && !has(command::Role::kDepfileWanted) &&
      (has(command::Role::kDepfile) || has(command::Role::kDepfileTarget)))
    return Uncacheable(Uncached::kUnsupportedArgument, "-MF and -MT need -MD");
  ASSIGN_OR_RETURN(prepared.gathered,
                   GatherCommand(prepared.line, {.is_exact = WantsExactOutput()}));
  ASSIGN_OR_RETURN(prepared.compiler, Identify(program));
  prepared.gathered.bundle.identity = prepared.compiler.identity;
  return prepared;
}

absl::Status WriteOwnDepfile(const LaunchSettings& settings,
                             const absl::StatusOr<PreparedCommand>& prepared) {
  if (settings.depfile.empty()) return absl::OkStatus();
  cli::Depfiles depfiles({.file = settings.depfile});
  depfiles.Add(settings.depfile_target,
               prepared.ok() ? prepared->gathered.PathsRead() : Words{kUnknownDependencies});
  return depfiles.Write();
}

absl::Status Serve(const PreparedCommand& prepared, DaemonLink& daemon) {
  ASSIGN_OR_RETURN(
      const CommandAnswer answer,
      daemon.Ask(Encode(prepared.gathered.bundle), prepared.line.input(), prepared.compiler));
  return Deliver(prepared.line, prepared.gathered, answer);
}

// No fault of the cache may fail a build, not even one that throws.
template <typename Step>
auto Caught(const Step& step) -> decltype(step()) {
  try {
    return step();
  } catch (const std::exception& error) {
    return Uncacheable(Uncached::kOther, error.what());
  }
}

}  // namespace

absl::StatusOr<PreparedCommand> Prepare(const Words& words) {
  ASSIGN_OR_RETURN(const std::filesystem::path program, FindCompiler(words.front()));
  ASSIGN_OR_RETURN(const Words arguments, ExpandResponseFiles({words.begin() + 1, words.end()}));
  return PrepareFor(program, arguments);
}

int Launch(const LaunchSettings& settings, const Words& words) {
  const absl::StatusOr<std::filesystem::path> program = FindCompiler(words.front());
  if (!program.ok()) return cli::Fail(program.status(), kExitCannotRun);
  // The compiler gets their words too, since not all compilers read such files.
  const absl::StatusOr<Words> arguments = ExpandResponseFiles({words.begin() + 1, words.end()});
  if (!arguments.ok()) return cli::Fail(arguments.status());
  const auto prepared = Caught([&] { return PrepareFor(*program, *arguments); });
  if (const absl::Status written = WriteOwnDepfile(settings, prepared); !written.ok())
    return cli::Fail(written);

  const absl::Status served = Caught([&] {
    DaemonLink daemon(settings.server, settings.credential_sources, settings.request,
                      settings.deadline);
    absl::Status status = prepared.ok() ? Serve(*prepared, daemon) : prepared.status();
    if (!status.ok()) CountUncached(command::ReasonOf(status));
    daemon.Report();
    return status;
  });
  return served.ok() ? 0 : RunInPlace(*program, *arguments);
}

}  // namespace shadercache::launcher
