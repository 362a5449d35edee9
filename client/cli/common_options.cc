#include "client/cli/common_options.h"

#include "base/duration_units.h"
#include "client/rpc/server_list.h"

#ifdef _WIN32
#include "base/win32.h"
#endif

namespace shadercache::cli {

void AddCommonOptions(CLI::App& command, Arguments& arguments) {
#ifdef _WIN32
  // MinGW's std::filesystem takes no path that has the prefix.
  command.preparse_callback([&command](size_t) {
    for (CLI::Option* option : command.get_options()) {
      option->transform(
          [](const std::string& value) { return ToUtf8(WithoutLongPathPrefix(ToUtf16(value))); });
    }
  });
#endif
  command.add_flag("--json", arguments.json, "Print one JSON object a line");
  AddTimeoutOption(command, arguments);
}

void AddTimeoutOption(CLI::App& command, Arguments& arguments) {
  const auto set_deadline = [&arguments](double seconds) {
    arguments.deadline =
        Deadline::clock::now() + std::chrono::microseconds(static_cast<int64_t>(seconds * 1e6));
  };
  command.add_option_function<double>("--timeout", set_deadline, "Give up after this long")
      ->transform(CLI::AsNumberWithUnit(SecondsByUnit()).description(""))
      ->check(CLI::Range(0.001, 1e8).description(""))
      ->type_name("SECONDS");
}

void AddToolchainOption(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--toolchain", arguments.settings.toolchain,
                  "One of the daemon's toolchains, by the name or fingerprint that stats gives")
      ->type_name("NAME");
}

void AddRequestOptions(CLI::App& command, RequestSettings& settings) {
  AddChoice(command, "--verify", settings.verify, std::array{"best-effort", "required", "off"},
            "Serve what is proved; also wait for its smoke test; or prove nothing");
  AddProjectOption(command, settings);
}

void AddProjectOption(CLI::App& command, RequestSettings& settings) {
  command.add_option("--project", settings.project, "Who asks; no part of the key")
      ->type_name("NAME");
}

void AddServerOptions(CLI::App& app, Arguments& arguments) {
  // A validator would not do, since CLI11 2.4 passes over a variable that fails one.
  const auto set_server = [&arguments](const std::string& addresses) {
    const absl::Status checked = addresses.empty() ? absl::OkStatus() : CheckAddresses(addresses);
    if (!checked.ok())
      throw CLI::ValidationError("--server or SHADERCACHE_SERVER", std::string(checked.message()));
    arguments.server = addresses;
  };
  app.add_option_function<std::string>(
         "--server", set_server,
         "The daemon, or several with commas; without one, a daemon of your own is started")
      ->envname("SHADERCACHE_SERVER")
      ->type_name("[grpcs://]HOST:PORT|unix:PATH");
  const auto file = [&](const char* name, std::string& path, const char* help) {
    app.add_option(name, path, help)->type_name("FILE");
  };
  Credentials::Sources& sources = arguments.credential_sources;
  file("--token-file", sources.token_file,
       "Holds your token; otherwise SHADERCACHE_TOKEN or SHADERCACHE_TOKEN_FILE");
  file("--tls-ca", sources.tls_ca,
       "Use TLS, and trust these authorities; otherwise SHADERCACHE_TLS_CA");
  file("--tls-cert", sources.tls_cert, "Your client certificate; otherwise SHADERCACHE_TLS_CERT");
  file("--tls-key", sources.tls_key, "Its key; otherwise SHADERCACHE_TLS_KEY");
}

}  // namespace shadercache::cli
