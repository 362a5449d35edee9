#include <iostream>
#include <mutex>

#include "base/status_macros.h"
#include "client/cli/compile_files.h"
#include "client/cli/fail.h"
#include "client/cli/files.h"
#include "client/cli/text.h"
#include "proto/identity/request_id.h"
#include "proto/toolchain_name.h"
#include "storage/pack/writer.h"

namespace shadercache::cli {
namespace {

absl::StatusOr<Digest> FingerprintOf(const v1::Stats& stats, const RequestSettings& settings) {
  if (const std::optional<Digest> given = Digest::FromHex(settings.toolchain)) return *given;
  for (const v1::Toolchain& toolchain : stats.toolchains()) {
    const std::optional<Digest> fingerprint = Digest::FromHex(toolchain.fingerprint());
    if (fingerprint && NamesToolchain(settings.toolchain, toolchain.name())) return *fingerprint;
  }
  return absl::NotFoundError("the daemon has no toolchain named " + settings.toolchain);
}

absl::Status WritePack(const AdminClient& client, Arguments arguments) {
  ASSIGN_OR_RETURN(const v1::Stats stats, client.Stats());
  ASSIGN_OR_RETURN(const Digest fingerprint, FingerprintOf(stats, arguments.settings));
  // Nothing can withdraw a shader that has shipped, so its smoke test comes first.
  v1::VerifyPolicy& verify = arguments.settings.verify;
  if (verify == v1::VERIFY_POLICY_BEST_EFFORT && stats.has_device())
    verify = v1::VERIFY_POLICY_REQUIRED;
  // A daemon that restarts with another toolchain must not fill the rest of the pack.
  const bool may_reroute = arguments.settings.toolchain.empty() && stats.toolchains_size() > 1;
  arguments.settings.toolchain = fingerprint.hex() + (may_reroute ? kOrNewest : "");
  ASSIGN_OR_RETURN(const Options options, Canonical(arguments.settings.options));
  const std::string encoded_options = Encode(options);

  // Names are the paths that `compile` would write to, if the pack were a folder.
  const std::filesystem::path root = arguments.out + "/";
  std::mutex mutex;
  std::vector<pack::Shader> shaders;
  Depfiles depfiles(arguments.depfile);
  const auto add = [&](const Delivery& served) {
    depfiles.Add(arguments.out, served.Dependencies());
    // A compiler's own output is served unproved under every policy.
    const bool is_proved = verify != v1::VERIFY_POLICY_OFF && served.verdict != v1::VERDICT_SKIPPED;
    pack::Shader shader{served.task.output.lexically_relative(root).generic_string(),
                        RequestId(served.input_digest, encoded_options),
                        std::string(served.artifact), is_proved};
    const std::lock_guard lock(mutex);
    shaders.push_back(std::move(shader));
    return absl::OkStatus();
  };
  if (!CompileFiles(arguments, OutputKind::kPack, add)) {
    return absl::FailedPreconditionError("no pack was written, since it would lack shaders");
  }
  ASSIGN_OR_RETURN(const std::string bytes,
                   pack::Write(std::move(shaders), fingerprint, arguments.compress,
                               stats.store().journal_loss_id()));
  RETURN_IF_ERROR(WriteAtomically(arguments.out, bytes));
  RETURN_IF_ERROR(depfiles.Write());
  if (verify == v1::VERIFY_POLICY_BEST_EFFORT) {
    PrintError("warning: the pack did not wait for smoke tests: " + stats.no_device_reason());
  }
  if (!arguments.json) {
    (arguments.out == kStandardOutput ? std::cerr : std::cout)
        << "  pack      " << ByteCount(bytes.size()) << '\n';
  }
  return absl::OkStatus();
}

}  // namespace

int RunPack(const AdminClient& client, const Arguments& arguments) {
  const absl::Status status = WritePack(client, arguments);
  return status.ok() ? 0 : Fail(status);
}

}  // namespace shadercache::cli
