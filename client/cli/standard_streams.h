#pragma once

namespace shadercache::cli {

/// Keeps a standard descriptor that the caller has closed from being reused for a socket or a file,
/// which would then get what is printed. Writing to such a descriptor still fails.
void ReserveStandardDescriptors();

/// Flushes standard output, and returns whether everything that was printed there has been written.
bool FlushStandardOutput();

}  // namespace shadercache::cli
