#pragma once

#include <stop_token>

#include "server/compile/dispatcher.h"

namespace shadercache {

/// Submits the requests, and blocks until all are answered. The answers are in the requests' order.
/// After a stop, those that had not come are Cancelled.
std::vector<Answer> AwaitAnswers(Dispatcher& dispatcher, std::vector<CompileRequest> requests,
                                 const std::stop_token& stop);

}  // namespace shadercache
