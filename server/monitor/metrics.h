#pragma once

#include <string>

#include "shadercache/v1/admin.pb.h"

namespace shadercache {

/// Renders the statistics in Prometheus's text format, so the two always agree.
std::string MetricsOf(const v1::Stats& stats);

}  // namespace shadercache
