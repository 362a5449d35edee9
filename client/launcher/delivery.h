#pragma once

#include "client/command/gather_command.h"
#include "client/launcher/daemon_link.h"

namespace shadercache::launcher {

/// Writes the files and the depfile that the compiler would have written, and then prints its
/// messages, all with this machine's paths. A daemon cannot have it write any other file. Fails
/// with `Uncacheable`, and has then printed nothing.
absl::Status Deliver(const command::CommandLine& line, const command::GatheredCommand& gathered,
                     const CommandAnswer& answer);

/// The compiler's own depfile for a command, as it would spell it here.
std::string DepfileOf(const command::CommandLine& line, const command::GatheredCommand& gathered,
                      const std::string& workers_depfile);

}  // namespace shadercache::launcher
