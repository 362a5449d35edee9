#pragma once

// A build runs one command for each shader. When its daemon is down, the first command waits for it
// and leaves a note, so that the others fail at once.

#include <string>

namespace shadercache::cli {

/// Whether a command has found in the last minute that none of these daemons can be reached.
bool IsKnownToBeDown(const std::string& servers);
void NoteOutage(const std::string& servers);
void ForgetOutage();

}  // namespace shadercache::cli
