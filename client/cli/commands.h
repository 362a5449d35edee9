#pragma once

#include <string>
#include <vector>

#include "client/client.h"

namespace shadercache::cli {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;
/// Of `verify`: neither the same nor different.
inline constexpr int kExitOpen = 3;

/// The command line, parsed. `--help` describes each part.
struct Arguments {
  std::string server;
  std::vector<std::string> paths;
  std::string out;
  std::string check;
  RequestSettings settings;
  bool json = false;
  bool details = false;
  bool ignore_interface = false;
  bool wait = false;
  bool compress = false;
};

// Each returns the status to exit with.
int RunCompile(const Client& client, const Arguments& arguments);
int RunPack(const Client& client, const Arguments& arguments);
int RunPackCheck(const Client& client, const Arguments& arguments);
int RunVerify(const Client& client, const Arguments& arguments);
int RunStats(const Client& client, const Arguments& arguments);
int RunExplain(const Client& client, const Arguments& arguments);
int RunReverify(const Client& client, const Arguments& arguments);
int RunSelfTest(const Client& client, const Arguments& arguments);

/// One line, for `reverify` and `stats`.
std::string Summary(const v1::Reverification& progress);

}  // namespace shadercache::cli
