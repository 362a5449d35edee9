#pragma once

namespace shadercache::cli {

/// Must come before any file is opened, or anything is printed.
void PrepareStandardStreams();

/// Whether standard error is a terminal that takes escape sequences.
bool ErrorsGoToTerminal();

/// Flushes standard output, and returns whether everything that was printed there has been written.
bool FlushStandardOutput();

}  // namespace shadercache::cli
