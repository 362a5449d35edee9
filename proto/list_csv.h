#pragma once

#include <string>

#include "shadercache/v1/lists.pb.h"

namespace shadercache {

/// With a byte-order mark, by which spreadsheets know UTF-8.
std::string CsvHeading();

/// One line, as RFC 4180 has it. A text that a spreadsheet would take for a formula, a number or a
/// date gets an apostrophe before it.
std::string CsvLine(const v1::ListRow& row);

}  // namespace shadercache
