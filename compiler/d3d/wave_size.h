#pragma once

#include <string>

#include "compiler/d3d/container.h"

namespace shadercache::d3d {

/// The attribute that the shader was compiled with, such as "[WaveSize(32)]", or empty.
std::string WaveSizeOf(const Container& container);

/// vkd3d knows the attribute only by the number of a tag. If `failure` is its complaint of that,
/// gives the cause and the remedy, and otherwise `failure`.
absl::Status BlameWaveSize(const std::string& attribute, const absl::Status& failure);

}  // namespace shadercache::d3d
