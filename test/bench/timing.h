#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

#include <absl/strings/str_format.h>

#include "test/support/files.h"

// What the benchmarks' programs share.

namespace shadercache::testing {

template <typename Work>
double Micros(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

inline double Quantile(std::vector<double> samples, double share) {
  std::ranges::sort(samples);
  return samples.at(static_cast<size_t>(share * samples.size()));
}

inline double Median(const std::vector<double>& samples) { return Quantile(samples, 0.5); }

/// Prints one figure of ours, and how it stands to its target.
inline void PrintTarget(const std::string& what, const std::string& figure, const char* target,
                        bool met) {
  absl::PrintF("%-34s %-58s %-14s %s\n", what, figure, target, met ? "met" : "MISSED");
}

inline void PrintFigure(const std::string& what, const std::string& figure) {
  absl::PrintF("%-34s %s\n", what, figure);
}

/// A `main` that hands the corpus to `run`, and reports what that throws.
template <typename Run>
int BenchMain(Run run) try {
  if (!Corpus()) throw std::runtime_error("set SHADERCACHE_CORPUS to a folder of SPIR-V files");
  run(*Corpus());
  return 0;
} catch (const std::exception& error) {
  absl::FPrintF(stderr, "%s\n", error.what());
  return 1;
}

}  // namespace shadercache::testing
