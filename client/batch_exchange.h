#pragma once

#include "client/client.h"

namespace shadercache {

/// The protocol behind `Client::Compile`: lookups, uploads, compiles, downloads and retries.
void ExchangeBatch(const Connection& connection, std::span<const ShaderSource> sources,
                   const RequestSettings& settings, const Client::OnResult& on_result);

}  // namespace shadercache
