#pragma once

// Running other programs, where POSIX and Windows differ.

#include <filesystem>
#include <string>
#include <vector>

namespace shadercache::launcher {

#ifdef _WIN32
inline constexpr bool kIsWindows = true;
#else
inline constexpr bool kIsWindows = false;
#endif

/// What a shell gives for a program that it cannot run.
inline constexpr int kExitCannotRun = 127;

/// The file of the running program.
std::filesystem::path OwnProgram();

bool IsProgram(const std::filesystem::path& path);

/// All that a program prints, on both of its streams. Empty if it cannot be run.
std::string OutputOf(const std::filesystem::path& program, const std::string& argument);

/// Runs a program with this process's streams, and returns the status to exit with. Where it can,
/// it becomes that program, and then returns only if that fails.
int RunInPlace(const std::filesystem::path& program, const std::vector<std::string>& arguments);

}  // namespace shadercache::launcher
