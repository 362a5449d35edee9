#pragma once

#include <span>

#include "client/layer/object.h"

namespace shadercache::layer {

/// Adds pipelines, with all that they use, to the Fossilize archive at `path`. A process has one
/// such archive. If it cannot be written, this says so once. Thread-safe.
void Capture(const std::string& path, const v1::PipelineApplication& application,
             const v1::DeviceSetup& setup, std::span<const SharedObject> pipelines);

}  // namespace shadercache::layer
