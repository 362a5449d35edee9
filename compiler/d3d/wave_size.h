#pragma once

#include <string>

#include "compiler/d3d/container.h"

namespace shadercache::d3d {

/// The attribute that the shader was compiled with, such as "[WaveSize(32)]", or empty.
std::string WaveSizeOf(const Container& container);

/// vkd3d 1.14 lacks that attribute and shader model 6.6's handles, and names each only by a number.
/// Adds the cause and the remedy to its `failure` on a shader of that model or a later one.
absl::Status BlameModel(const v1::D3dShader& shader, const std::string& wave_size,
                        const absl::Status& failure);

}  // namespace shadercache::d3d
